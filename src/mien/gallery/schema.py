"""The gallery's tables, and the way to them from format 1. docs/gallery-file.md describes them."""

from sqlite3 import Connection

from mien.names import person_key

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"MIEN")
BLOCK = 4096  # faces in a row of `sketches`

_OF_BOTH_FORMATS = (
    """CREATE TABLE gallery (model TEXT NOT NULL, model_name BLOB NOT NULL,
        edits INTEGER NOT NULL DEFAULT 0, unswept INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE sketches (block INTEGER PRIMARY KEY,
        photos BLOB NOT NULL, vectors BLOB NOT NULL, traits BLOB NOT NULL)""",
)
_OF_ACTION = "action INTEGER NOT NULL REFERENCES actions ON DELETE CASCADE"
_TABLES = (
    "ALTER TABLE gallery ADD labels INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE gallery ADD fmr REAL",
    "ALTER TABLE gallery ADD revision INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT UNIQUE, key TEXT, label INTEGER UNIQUE, hidden INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB,
        width INTEGER, height INTEGER, hash INTEGER, thumb BLOB,
        searched INTEGER NOT NULL DEFAULT 0, erased TEXT)""",
    """CREATE TABLE files (path BLOB PRIMARY KEY,
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        digest BLOB, stamp TEXT, width INTEGER, height INTEGER, taken TEXT,
        tags INTEGER) WITHOUT ROWID""",
    """CREATE TABLE faces (id INTEGER PRIMARY KEY AUTOINCREMENT,
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, box TEXT, problem TEXT,
        person INTEGER REFERENCES people, aside INTEGER NOT NULL DEFAULT 0, source BLOB,
        guess INTEGER REFERENCES people ON DELETE SET NULL, look INTEGER,
        unsorted INTEGER NOT NULL DEFAULT 1, tag_read INTEGER, tag_written INTEGER,
        span TEXT, scene INTEGER NOT NULL DEFAULT 0, template BLOB)""",
    """CREATE TABLE crops (face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        box TEXT NOT NULL, jpeg BLOB NOT NULL)""",
    """CREATE TABLE rejections (face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        PRIMARY KEY (face, person)) WITHOUT ROWID""",
    """CREATE TABLE shown (view TEXT NOT NULL, key TEXT NOT NULL,
        face INTEGER REFERENCES faces ON DELETE SET NULL, place INTEGER, plan INTEGER,
        checksum TEXT, PRIMARY KEY (view, key)) WITHOUT ROWID""",
    "CREATE TABLE actions (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL)",
    f"""CREATE TABLE undo_faces ({_OF_ACTION}, face INTEGER, added INTEGER NOT NULL DEFAULT 0,
        person INTEGER, aside INTEGER, source BLOB, guess INTEGER, look INTEGER,
        left_person INTEGER, left_aside INTEGER, PRIMARY KEY (action, face)) WITHOUT ROWID""",
    f"""CREATE TABLE undo_deleted ({_OF_ACTION}, face INTEGER, photo INTEGER, box TEXT,
        problem TEXT, span TEXT, scene INTEGER, template BLOB, crop_box TEXT, jpeg BLOB)""",
    f"""CREATE TABLE undo_people ({_OF_ACTION}, person INTEGER, added INTEGER, name TEXT, key TEXT,
        label INTEGER, hidden INTEGER, PRIMARY KEY (action, person)) WITHOUT ROWID""",
    f"""CREATE TABLE undo_rejections ({_OF_ACTION}, face INTEGER, person INTEGER, added INTEGER,
        PRIMARY KEY (action, face, person)) WITHOUT ROWID""",
    "CREATE INDEX people_by_key ON people (key)",
    "CREATE INDEX photos_by_pixels ON photos (substr(digest, 1, 8))",
    "CREATE INDEX files_by_photo ON files (photo, taken)",
    "CREATE INDEX files_by_content ON files (substr(digest, 1, 8))",
    "CREATE INDEX faces_by_photo ON faces (photo)",
    "CREATE INDEX faces_by_person ON faces (person, photo)",
    "CREATE INDEX faces_by_guess ON faces (guess, photo) WHERE guess IS NOT NULL",
    "CREATE INDEX faces_by_look ON faces (look, person, guess)",
    "CREATE INDEX faces_in_videos ON faces (photo) WHERE span IS NOT NULL",
    "CREATE INDEX faces_to_sort ON faces (id) WHERE unsorted",
    "CREATE INDEX rejections_by_person ON rejections (person)",
    "CREATE INDEX shown_by_face ON shown (face)",
)
_FROM_FORMAT_1 = (
    "INSERT INTO people (id, name, key) SELECT id, name, person_key(name) FROM old_people",
    "INSERT INTO photos (id, digest) SELECT min(id), digest FROM old_photos GROUP BY digest",
    """CREATE VIEW old_faces AS SELECT old_photos.*, photos.id AS photo
        FROM photos JOIN old_photos USING (digest)""",
    """INSERT INTO faces (id, photo, person, source, template)
        SELECT id, photo, person, path, template FROM old_faces""",
    "INSERT INTO crops SELECT id, box, crop FROM old_photos WHERE crop IS NOT NULL",
    """INSERT OR REPLACE INTO files (path, photo)
        SELECT path, photo FROM old_faces WHERE path IS NOT NULL ORDER BY id""",
    # The ids of faces that were removed stay unused.
    "DELETE FROM sqlite_sequence WHERE name = 'faces'",
    "UPDATE sqlite_sequence SET name = 'faces' WHERE name = 'old_photos'",
    "DROP VIEW old_faces",
    "DROP TABLE old_photos",
    "DROP TABLE old_people",
)


def create(sql: Connection, model: str, model_name: bytes) -> None:
    _run(sql, f"PRAGMA application_id = {APPLICATION_ID}", *_OF_BOTH_FORMATS, *_TABLES, *_rest())
    sql.execute("INSERT INTO gallery (model, model_name) VALUES (?, ?)", (model, model_name))


def migrate(sql: Connection) -> None:
    """Each of format 1's rows becomes a confirmed face of the same id."""
    sql.create_function("person_key", 1, person_key)
    _run(sql, "DROP TRIGGER removed", "DROP TRIGGER upgraded")
    _run(sql, *(f"ALTER TABLE {name} RENAME TO old_{name}" for name in ("photos", "people")))
    _run(sql, *_TABLES, *_FROM_FORMAT_1, *_rest())


def _rest() -> list[str]:
    """Triggers that tell the search index, in the file and in every process, what it must redo."""
    changes = {
        "erased": "DELETE ON faces WHEN old.person IS NOT NULL",
        "decided": """UPDATE OF person, template, problem ON faces
            WHEN coalesce(old.person, new.person) IS NOT NULL""",
    }
    return [
        *(
            f"""CREATE TRIGGER {name} AFTER {change} BEGIN
                DELETE FROM sketches WHERE block = old.id / {BLOCK};
                UPDATE gallery SET edits = edits + 1; END"""
            for name, change in changes.items()
        ),
        f"PRAGMA user_version = {FORMAT_VERSION}",
    ]


def _run(sql: Connection, *statements: str) -> None:
    for statement in statements:
        sql.execute(statement)
