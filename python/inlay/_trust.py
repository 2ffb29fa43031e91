"""The keys whose signatures a session requires."""

from collections.abc import Iterable
from pathlib import Path

from ._compile import AnyPath, as_list
from ._errors import InvalidArgument, reporting_files


def check_version(version: object) -> int:
    if not isinstance(version, int) or not 0 <= version < 2**64:
        raise InvalidArgument(f"a version must be an integer from 0, not {version!r}")
    return version


class Trust:
    """With this, a session takes only a context binary and sections that minisign has signed.

    Each key is the path of a public key file, or its content as bytes. The signature of a file
    is `FILE.minisig`. A word `version:N` in its trusted comment gives the file's version.
    """

    def __init__(
        self,
        keys: AnyPath | bytes | Iterable[AnyPath | bytes],
        *,
        minimum_binary_version: int = 0,
        minimum_section_version: int = 0,
    ) -> None:
        with reporting_files():
            texts = [
                key if isinstance(key, bytes) else Path(key).read_bytes()
                for key in as_list(keys)  # type: ignore[arg-type]
            ]
        if not texts or any(not text or b"\0" in text for text in texts):
            raise InvalidArgument("Trust needs public keys of minisign, as text in UTF-8")
        self._keys = b"\n".join(texts)
        self._versions = (
            check_version(minimum_binary_version),
            check_version(minimum_section_version),
        )
