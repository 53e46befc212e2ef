"""Loading a user's Python file, and reporting its faults as the user's."""

import ast
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from .errors import InputError
from .fingerprint import OUR_PACKAGE, get_library_directories
from .processes import USER_MODULE_PREFIX
from .spec import Spec
from .texts import Text

UNSTORED = "python:"
_FILE_AND_KEYS = re.compile(r"(.*?\.py)(?:[:：]([^\\/]*=.*))?", re.IGNORECASE | re.DOTALL)

_folders: list[str] = []  # that users' files have put on the path, the latest first


@dataclass(frozen=True)
class CodeFile:
    """A user's Python file, named where a SPEC could stand."""

    path: str
    keys: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def named_by(cls, text: str) -> Self | None:
        """From `mine.py` or `mine.py:key=value,key=value`."""
        match = _FILE_AND_KEYS.fullmatch(text)
        return cls(match[1], Spec.parse(f"file:{match[2] or ''}").options) if match else None

    def moved(self, resolve: Callable[[str], Path]) -> Self:
        return replace(self, path=str(resolve(self.path)))

    def absolute(self) -> Self:
        return self.moved(lambda path: Path(path).absolute())

    def defined(self, name: str, wanted: str) -> Any:
        if not callable(found := getattr(load_module(self.path), name, None)):
            raise InputError(f"{Path(self.path).name} has no {name}. Define {wanted}.")
        return found

    def __str__(self) -> str:
        return str(Spec(self.path, self.keys))


def unstored(name: str) -> str:
    """How a study or a record names what existed in Python alone, so that it is never taken for a built-in."""
    return UNSTORED + name


def require_stored(text: str, kind: str) -> None:
    if text.startswith(UNSTORED):
        name = text.removeprefix(UNSTORED).partition(":")[0]
        raise InputError(f"The {kind} {name} came from Python and is not stored. Name its file with --{kind}.")


@contextmanager
def blamed_on(caller: str) -> Iterator[None]:
    """Turn an exception into one line that says where it arose."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        location = _locate_user_frame(error)
        raise InputError(f"{caller} failed{location}: {type(error).__name__}: {error}") from error


def _locate_user_frame(error: BaseException) -> str:
    """Return " at FILE, line N" for the innermost traceback frame that is in user code, or "" if there is none."""
    for frame, line_number in reversed(list(traceback.walk_tb(error.__traceback__))):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        filename = frame.f_code.co_filename
        if package == OUR_PACKAGE or filename.startswith((*get_library_directories(), "<frozen")):
            continue
        # Code that was serialised for a worker has no file.
        name = frame.f_code.co_name if filename.startswith("<") else Path(filename).name
        return f" at {name}, line {line_number}"
    return ""


def _forget_modules_in(folder: Path) -> None:
    """They may remember later days from an earlier walk. Compiled packages cannot be imported twice."""
    own = {entry.stem for entry in folder.glob("*")} - {"modewalk", "__main__"}
    files = {
        name: Path(getattr(module, "__file__", None) or "")
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] in own
    }
    compiled = {name.partition(".")[0] for name, file in files.items() if file.suffix in (".so", ".pyd")}
    for name, file in files.items():
        package = name.partition(".")[0]
        is_here = file == folder / f"{package}.py" or file.is_relative_to(folder / package)
        is_namespace = not file.name and (folder / package).is_dir() and package not in sys.stdlib_module_names
        if (is_here or is_namespace) and package not in compiled:
            del sys.modules[name]


def import_afresh_from(folder: Path) -> None:
    """After the installed packages, which a file there must not hide, but before other users' folders."""
    for known in {str(folder), *_folders}:
        _forget_modules_in(Path(known))
    if str(folder) in _folders or str(folder) not in sys.path:
        _folders[:] = dict.fromkeys([str(folder), *_folders])
        sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders


def read_sources(path: Path) -> list[bytes]:
    """Return the source of a user's file, then those of the modules beside it that it imports, directly or not."""
    paths, sources = [path], []
    for file in paths:  # the list grows as imports are found
        sources.append(file.read_bytes())
        with suppress(SyntaxError, ValueError):  # loading the file reports it
            for node in ast.walk(ast.parse(sources[-1])):
                modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                for module in [node.module or ""] if isinstance(node, ast.ImportFrom) else modules:
                    stem = path.parent / module.partition(".")[0]
                    files = [stem.with_suffix(".py"), *sorted(stem.rglob("*.py"))] if module else []
                    paths += [imported for imported in files if imported.is_file() and imported not in paths]
    return sources


def load_module(path: str) -> ModuleType:
    """Run a file afresh, with the files beside it that it imports."""
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(Text("error.no_code_file", path=path))
    module = ModuleType(USER_MODULE_PREFIX + file.stem)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses and backtrader look a class's module up there
    import_afresh_from(file.parent)
    with blamed_on(file.name):
        exec(SourceFileLoader(module.__name__, str(file)).source_to_code(file.read_bytes(), file), module.__dict__)
    return module
