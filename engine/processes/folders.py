"""The folders that processes use under ENGINE_HOME."""

from pathlib import Path

from engine.errors import InputError


def private_folder(home: Path, name: str) -> Path:
    folder = home.absolute() / name
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise unwritable(home, error) from error
    return folder


def unwritable(home: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write in {home}: {error.strerror}. Mend that, or set ENGINE_HOME.")
