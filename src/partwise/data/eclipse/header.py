"""What INTEHEAD says of an INIT file or a restart step, and which of its keywords are fields."""

import math
import re
from dataclasses import dataclass

from partwise.data.eclipse.active import Shape
from partwise.data.eclipse.records import NUMBERS, Records, damaged, required
from partwise.data.eclipse.units import SYSTEMS

# Positions in INTEHEAD.
UNIT_SYSTEM, SIZES, ACTIVE, PHASES, DATE, PROGRAM = 2, slice(8, 11), 11, 14, slice(64, 67), 94
WELLS, MOST_CONNECTIONS, PER_IWEL, PER_SWEL, PER_ZWEL, PER_ICON = 16, 17, 24, 25, 27, 32
PER_XWEL, PER_SCON = 26, 33
HOUR, MINUTE, MICROSECOND = 206, 207, 410
START_DAY, DAY = 160, 161  # in DOUBHEAD, whose first item is the time since the start

# Tables whose length may equal the number of cells by chance.
_NOT_CELLS = re.compile(
    r"(INTE|LOGI|DOUB)HEAD|SEQNUM|TAB|TABDIMS|CON|DLYTIM|THRESHPR|OPMEXTRA|REGDIMS|REGRPT|NCOMPS"
    r"|[ISXJCW]GRP|[ISX](WEL|CON|DWL)|IWLS|[IR]SEG|ILB[SR]|ICRD|[ISAW]RWL|[IS]RCM|[IJE]SEP|SSS[WG]"
    r"|[SC]FLD|FTOT|[SFC]REP|RF[RT][FC]|IDIM\w+|IPNT\w+|[IBCS]EOS(DIMS)?|\w*NNC\w*|TRAN(GL|LL)"
    r"|[ISX]AAQ|[IR]AQN|[IS]CAQ(NUM)?|ACAQ(NUM)?|[ID]UD[WGFS]|IUDQ|IUA[DP]|IGPH|[IS]AC[TN]"
)


@dataclass(frozen=True)
class RunHeader:
    path: str
    shape: Shape
    active: int
    system: int

    @classmethod
    def of(cls, records: Records) -> RunHeader:
        items = required(records, "INTEHEAD", DATE.stop, "INTE")
        path, shape = records["INTEHEAD"].path, tuple(items[SIZES][::-1].tolist())
        header = cls(path, shape, int(items[ACTIVE]), int(items[UNIT_SYSTEM]))
        if min(shape) < 1 or not 0 < header.active <= math.prod(shape):
            raise damaged(path, f"its header claims {header}")
        if header.system not in SYSTEMS:
            raise damaged(path, f"its header claims the unit system {header.system}")
        return header

    def __str__(self) -> str:
        return f"{sizes(self.shape)} cells, {self.active:,} of them active"

    def fields(self, records: Records) -> Records:
        """The records that hold a value for each cell, or for each active one."""
        lengths = (self.active, math.prod(self.shape))
        start = records["STARTSOL"].start if "STARTSOL" in records else 0
        return {
            keyword: record
            for keyword, record in records.items()
            if record.length in lengths
            and record.start >= start
            and record.kind in NUMBERS
            and not _NOT_CELLS.fullmatch(keyword)
        }


def sizes(shape: Shape) -> str:
    """A grid's size as its users give it, x first."""
    return " x ".join(map(str, shape[::-1]))
