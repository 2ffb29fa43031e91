"""Keys and signatures, made by minisign itself."""

from pathlib import Path

from Harness import tools


class Signer:
    def __init__(self, stem: Path) -> None:
        self.public, self.secret = stem.with_suffix(".pub"), stem.with_suffix(".key")
        tools.execute("minisign", "-G", "-W", "-p", self.public, "-s", self.secret)

    def sign(self, file: Path | str, *flags: str, version: object = None) -> Path:
        """Returns the signature's file."""
        comment = [] if version is None else ["-t", f"by a test\tversion:{version}"]
        tools.execute("minisign", "-S", "-s", self.secret, *comment, *flags, "-m", file)
        return Path(f"{file}.minisig")
