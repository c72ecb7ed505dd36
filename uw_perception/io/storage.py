"""The three kinds of bag file, read in order and as far as they go: sqlite3, MCAP and ROS 1."""

import contextlib
import io
import shutil
import sqlite3
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard
from mcap import records as mcap_records
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader
from rosbags import rosbag1
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_uint32

from ..errors import InputError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Channel(NamedTuple):
    topic: str
    type: str  # such as sensor_msgs/Image
    ros1: bool


class Record(NamedTuple):
    channel: Channel
    time_ns: int
    data: bytes


def _channel(topic: str, kind: str, ros1: bool) -> Channel:
    return Channel("/" + topic.lstrip("/"), kind.replace("/msg/", "/"), ros1)


class BagFile:
    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self.path, self._note = path, note

    def channels(self) -> Counter[Channel]:
        """How many messages each channel has: from the index, or by counting if a power loss left none."""
        with self._unpacked() as path:
            index, _ = _readers(path)
            with contextlib.suppress(Exception):  # each library has its own errors for a missing index
                return index(path)
        self._note(f"{self.path.name} was cut off or is damaged; reading the messages that it still has")
        return Counter(record.channel for record in self.records(None))

    def records(self, topics: Collection[str] | None) -> Iterator[Record]:
        with self._unpacked() as path:
            _, scan = _readers(path)
            try:
                for record in scan(path, topics):
                    if topics is None or record.channel.topic in topics:
                        yield record
            except Exception:  # whatever a parser makes of a torn record, all before it is good
                self._note(f"{self.path.name} was cut off or is damaged; reading the messages that it still has")

    @contextlib.contextmanager
    def _unpacked(self) -> Iterator[Path]:
        if self.path.suffix.lower() != ".zstd":
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder, self.path.open("rb") as packed:
            path = Path(folder, self.path.stem)
            with path.open("wb") as plain, contextlib.suppress(zstandard.ZstdError):
                shutil.copyfileobj(zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True), plain)
            yield path


Scan = Callable[[Path, Collection[str] | None], Iterator[Record]]


def _readers(path: Path) -> tuple[Callable[[Path], Counter[Channel]], Scan]:
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"SQLite format 3"):
        return _sqlite_index, _sqlite_scan
    if start.startswith(b"\x89MCAP"):
        return _mcap_index, _mcap_scan
    if start.startswith(b"#ROSBAG V2.0"):
        return _ros1_index, _ros1_scan
    if len(start) < 16:  # the newest part of a split bag, when the power went before its first write
        return _mcap_index, _mcap_scan
    raise InputError(f"{path} is not a sqlite3, MCAP or ROS 1 bag")


@contextlib.contextmanager
def _database(path: Path) -> Iterator[tuple[sqlite3.Connection, dict[int, Channel]]]:
    # Without a write-ahead log to replay, `immutable` lets a bag on a read-only disk open.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with contextlib.closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # or a file shorter than its header says is refused whole
        rows = database.execute("SELECT id, name, type FROM topics")
        yield database, {number: _channel(name, kind, False) for number, name, kind in rows}


def _sqlite_index(path: Path) -> Counter[Channel]:
    with _database(path) as (database, channels):
        counts = database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id")
        return Counter({channels[number]: count for number, count in counts})


def _sqlite_scan(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    with _database(path) as (database, channels):
        wanted = ",".join(str(number) for number, item in channels.items() if topics is None or item.topic in topics)
        query, last = f"SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? AND topic_id IN ({wanted})", -1
        # A row at a time: a cursor that reads ahead would lose the last whole message to the torn one after it.
        while row := database.execute(f"{query} ORDER BY id LIMIT 1", [last]).fetchone():
            last = row[0]
            yield Record(channels[row[1]], *row[2:])


def _mcap_channel(channel: mcap_records.Channel, schemas: dict[int, mcap_records.Schema]) -> Channel:
    kind = schemas[channel.schema_id].name if channel.schema_id in schemas else ""
    return _channel(channel.topic, kind, channel.message_encoding == "ros1")


def _mcap_index(path: Path) -> Counter[Channel]:
    with path.open("rb") as file:
        summary = SeekingReader(file).get_summary()
    if not summary or not summary.statistics:
        return Counter(record.channel for record in _mcap_scan(path, None))
    counts: Counter[Channel] = Counter()
    for number, count in summary.statistics.channel_message_counts.items():
        counts[_mcap_channel(summary.channels[number], summary.schemas)] += count
    return counts


def _mcap_scan(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    schemas, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file).records:
            if isinstance(record, mcap_records.Schema):
                schemas[record.id] = record
            elif isinstance(record, mcap_records.Channel):
                channels[record.id] = _mcap_channel(record, schemas)
            elif isinstance(record, mcap_records.Message):
                yield Record(channels[record.channel_id], record.log_time, record.data)


def _ros1_index(path: Path) -> Counter[Channel]:
    counts: Counter[Channel] = Counter()
    with rosbag1.Reader(path) as reader:
        for connection in reader.connections:
            counts[_channel(connection.topic, connection.msgtype, True)] += connection.msgcount
    return counts


def _ros1_scan(path: Path, topics: Collection[str] | None) -> Iterator[Record]:
    """Front to back, since the library's reader needs the index that a recorder writes last."""
    with path.open("rb") as file:
        file.readline()
        yield from _ros1_records(file, path.stat().st_size, {})


def _ros1_records(file: BinaryIO, end: int, channels: dict[int, Channel]) -> Iterator[Record]:
    while file.tell() < end:
        header = Header.read(file)
        kind, size = header.get_uint8("op"), read_uint32(file)
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # its records follow in the open, and an unfinished chunk's size is not yet written
        data = file.read(size)
        if len(data) < size:
            raise EOFError
        if kind == RecordType.CHUNK:
            plain = decompressors[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(plain), len(plain), channels)
        elif kind == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(struct.pack("<L", size) + data))
            channels[header.get_uint32("conn")] = _channel(header.get_string("topic"), details.get_string("type"), True)
        elif kind == RecordType.MSGDATA:
            yield Record(channels[header.get_uint32("conn")], header.get_time("time"), data)
