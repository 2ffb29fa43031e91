"""The runtime builds from a git URL, with no LLVM and nothing that only the tools need."""

import shutil

import pytest

from Harness import consumer, tools

HIDDEN = [
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
    for name in ("LLVM", "MLIR", "CLI11", "nlohmann_json", "ZLIB", "GTest")
]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree, so that what is not committed yet is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("cmake", "include", "lib"):
        shutil.copytree(tools.ROOT / name, folder / name)
    for name in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(tools.ROOT / name, folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init", "-b", "main"), ("add", "."), (*author, "commit", "-m", "Test")):
        tools.execute("git", *command, cwd=folder)
    return folder.as_uri()


@pytest.mark.parametrize(
    ("c", "cpp", "library"),
    [("gcc", "g++", "Inlay::runtime"), ("clang-22", "clang++-22", "Inlay::runtime_static")],
)
def test_fetch_then_install(example, example_inputs, prefix, url, tmp_path, c, cpp, library):
    """With no build type, as a new project has, so nothing is inlined."""
    script = example / "CMakeLists.txt"
    fetch = f"""include(FetchContent)
        FetchContent_Declare(Inlay GIT_REPOSITORY {url} GIT_TAG main)
        FetchContent_MakeAvailable(Inlay)"""
    text = script.read_text().replace("find_package(Inlay REQUIRED)", fetch)
    script.write_text(text.replace("Inlay::runtime", library))
    host = f"-DINLAY_HOST_PREFIX={prefix}"
    project = consumer.Project(example)
    project.configure(f"-DCMAKE_C_COMPILER={c}", f"-DCMAKE_CXX_COMPILER={cpp}", host, *HIDDEN)
    project.build()
    consumer.check_classify(example)

    installed = consumer.install(project.out, tmp_path / "runtime")
    assert not (installed / "bin").exists()
    shutil.rmtree(example)
    second = consumer.Project(consumer.copy_example(example_inputs, tmp_path / "second"))
    second.configure(f"-DCMAKE_PREFIX_PATH={installed}", host)
    second.build()
    consumer.check_classify(second.folder)


def test_missing_packages_are_named(tmp_path):
    nowhere = "-DCMAKE_IGNORE_PATH=/usr/include"
    result = tools.execute("cmake", "-S", tools.ROOT, "-B", tmp_path, *HIDDEN, nowhere, status=1)
    for part in ("libxxhash-dev", "libflatbuffers-dev", "libcli11-dev", "INLAY_BUILD_COMPILER=OFF"):
        assert part in result.stderr
