"""A backup file: a ZIP with a manifest, the secret key, a PostgreSQL dump and the media folder."""

import json
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

from apps.common.engine.errors import InputError
from beltsite import __version__

FORMAT = 1
MANIFEST = "beltsite-backup.json"
KEY = "secret-key"
DUMP = "database.dump"
MEDIA = "media/"


def write_manifest(archive: zipfile.ZipFile, made_at: datetime) -> None:
    archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "version": __version__, "made_at": made_at.isoformat()}))


def open_checked(path: Path) -> zipfile.ZipFile:
    """Reads the whole file once, so that a damaged backup is refused before anything is changed."""
    try:
        archive = zipfile.ZipFile(path)
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] != FORMAT or _release(manifest["version"]) > _release(__version__):
            raise InputError(f"{path}: made by Beltsite {manifest['version']}; restore it with that version or later")
        if damaged := archive.testzip() or next(iter({KEY, DUMP} - set(archive.namelist())), None):
            raise InputError(f"{path}: {damaged} is damaged or missing; use another backup")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a Beltsite backup, or one that was cut short") from error
    return archive


def _release(version: str) -> list[int]:
    return [int(number) for number in version.split(".")[:2]]
