"""Users' files: which may be touched, reading them, TOML, and writing them whole."""

from evidence_core.files.access import (
    PathLike,
    confined_to,
    explained,
    mark_as_input,
    protecting_files,
    require_permitted,
)
from evidence_core.files.output import (
    require_free,
    scratch_folder,
    write_file,
    writing,
    writing_folder,
)
from evidence_core.files.reading import (
    ASSUMED_ENCODING,
    assumed_encodings,
    encoding_in_force,
    note_assumed_encoding,
    read_bytes,
    read_text,
    sha256_of,
    text_encoding,
)
from evidence_core.files.toml import (
    MAX_TOML_BYTES,
    inline_toml,
    parse_toml,
    portable_path,
    read_toml,
)

__all__ = [
    "ASSUMED_ENCODING",
    "MAX_TOML_BYTES",
    "PathLike",
    "assumed_encodings",
    "confined_to",
    "encoding_in_force",
    "explained",
    "inline_toml",
    "mark_as_input",
    "note_assumed_encoding",
    "parse_toml",
    "portable_path",
    "protecting_files",
    "read_bytes",
    "read_text",
    "read_toml",
    "require_free",
    "require_permitted",
    "scratch_folder",
    "sha256_of",
    "text_encoding",
    "write_file",
    "writing",
    "writing_folder",
]
