"""Every limit, with its reason. docs/reference/limits.md lists them for users."""

from decimal import Decimal

# Outside this range the noise either drowns every answer or is finer than the grid can use.
MIN_EPSILON = Decimal("1e-9")
MAX_EPSILON = Decimal("1e6")
# Above this, the output says that the release protects next to nothing.
WEAK_EPSILON = Decimal(10)
# Below this, rounding in the accountant's Fourier transforms is no longer small beside delta.
MIN_DELTA = Decimal("1e-12")

# These keep exact arithmetic quick, and every derived figure inside a float.
MAX_DIGITS = 40
MAX_EXPONENT = 100
# Values are floats until they reach the grid, so bounds must differ by this share of their size.
MIN_RELATIVE_RANGE = Decimal("1e-12")
# This is the largest group size or entry id.
MAX_COUNT = 10**15

# Names are indexed, and PostgreSQL caps the size of an index row.
MAX_NAME_CHARS = 200
MAX_TEXT_CHARS = 2_000
# A survey tool names a column by the whole of its question.
MAX_COLUMN_NAME_CHARS = 2_000

# These bound the memory that one source can take.
MAX_LINE_CHARS = 2_000_000
MAX_COLUMNS = 20_000
MAX_GROUPS = 10_000
# This limits the distinct texts in a database's column of values. Each is read in Python, and its number is sent back.
MAX_TEXTS = 10_000
# These limit one release: its pairs of a column and its bounds, and its columns times its groups.
MAX_MEASURES = 200
MAX_FIGURES = 100_000
# This is enough for a scale from 0 to 100.
MAX_SCORED_NUMBERS = 101
MAX_HEADER_ROW = 100
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHARED_TEXT_BYTES = 200_000_000
MAX_SHEET_ROWS = 2**24
MAX_JSON_DEPTH = 100
MAX_JSON_LOOKAHEAD = 100_000
# An import holds the write lock from its first row to its last; other writers must not time out.
MAX_IMPORT_ROWS = 250_000
# A refusal names this many lines: enough to mend a file in one go, and few enough to read.
MAX_LINES_NAMED = 5

# A proof or a published file of a release with the most groups and the longest labels is smaller than this.
MAX_PROOF_CHARS = 100_000_000

CONNECT_SECONDS = 10
LOCK_SECONDS = 120
# A request may wait twice, for its turn and then for the lock, and must be answered within 15 seconds.
SERVER_LOCK_SECONDS = 5

MAX_REQUEST_BYTES = 65_536
# Each signed file is compared with every other.
MAX_FILES_TO_VERIFY = 100
MAX_PAGE_ENTRIES = 1_000
SIGN_IN_SECONDS = 12 * 3600
# A document that lists more than this is too long to open; the export has them all.
MAX_DOCUMENT_ENTRIES = 2_000
