"""Video, by PyAV. A page is one second, and only the frames that it needs are decoded."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from detector.common.arrays import Array
from detector.common.errors import ImageError
from detector.decoding.dates import first_date
from detector.decoding.document import check_size, decoding
from detector.decoding.formats import MAX_PIXELS
from detector.decoding.metadata import Metadata
from detector.decoding.moving import MovingPicture, sketch_size
from detector.decoding.picture import Picture

_Packet: TypeAlias = "av.Packet[Any]"
# Never a playlist, which would name other files or hosts.
_CONTAINERS = "mov,matroska,avi,asf,flv,mpeg,mpegvideo,mpegts,ogg,mxf"
_FURTHEST_READ = 10
"""Seconds ahead up to which reading on is cheaper than seeking."""
_LONGEST_PAUSE = 2
"""Seconds by which a sound file's packets may miss its stated duration, or go back in time."""
_MISTIMED = (
    "the video goes on with wrong times, as joined recordings do: "
    "mend it with `ffmpeg -i FILE -c copy NEW.mkv`"
)


class _CutError(ImageError):
    """Nothing can be reached from this second on."""


class Video(MovingPicture):
    """Page n is the first keyframe of second n, or else the frame on show in its middle.

    So two samples are always less than two seconds apart.
    """

    pages_at_once = 120

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._open()
        tags = self._container.metadata
        self._taken = first_date(
            tags.get("com.apple.quicktime.creationdate"), tags.get("creation_time")
        )
        self._tick = float(self._stream.time_base or 1)
        self._origin = self._stream.start_time or 0
        if self._stream.duration:
            self._duration = self._stream.duration * self._tick
        elif self._container.duration:
            self._duration = self._container.duration / av.time_base - self._origin * self._tick
        else:  # A recording that was streamed to its file.
            deque(self._packets, maxlen=0)
            self._duration = self._reached
            self._seek(0)
        self.page_count = max(1, math.ceil(self._duration - 1e-3))
        self._last: tuple[int, av.VideoFrame | ImageError] | None = None
        self._sketcher, self._converter = VideoReformatter(), VideoReformatter()

    def _open(self) -> None:
        self._file.seek(0)
        options = {"format_whitelist": _CONTAINERS, "max_pixels": str(MAX_PIXELS)}
        self._container: InputContainer = av.open(self._file, "r", options=options)
        streams = [
            stream
            for stream in self._container.streams.video
            if not stream.disposition & av.stream.Disposition.attached_pic and stream.codec_context
        ]
        if not streams:
            raise ImageError("the file has no video track of a supported kind")
        self._stream = max(streams, key=lambda each: each.codec_context.width)
        self._stream.codec_context.thread_count = 1
        self._restart()

    def _restart(self) -> None:
        self._packets: Iterator[_Packet] = self._demux()
        self._queue: deque[_Packet] = deque()
        self._times: list[tuple[int, bool]] = []
        """The timestamps of the frames that can still be reached, and whether each is a key."""
        self._frames: list[av.VideoFrame] = []
        self._entered, self._lost = -math.inf, -math.inf
        """The times of the keyframe that decoding began at, and of the last packet refused."""
        self._second: int = 0
        self._reached: float = 0
        self._read_to, self._ended = -math.inf, False

    def close(self) -> None:
        self._container.close()

    def _page(self, index: int) -> Picture:
        frame = self._frame(index)
        metadata = Metadata(turns=round(frame.rotation / 90) % 4)
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        check_size(width, frame.height)

        def decode(scale: float) -> Array:
            with decoding():
                rgb = self._converter.reformat(frame, width, frame.height, "rgb24", threads=1)
                return metadata.upright(rgb.to_ndarray())

        picture = Picture(*metadata.size(width, frame.height), decode)
        picture.taken, picture.time = self._taken, round(max(0, self._seconds(frame.pts)), 3)
        return picture

    def _sketch(self, index: int) -> Array | None:
        was_cut = self._last is not None and isinstance(self._last[1], _CutError)
        if was_cut and self._last is not None and self._last[0] < index:
            return None  # All that is missing is one failure.
        frame = self._frame(index)
        size = sketch_size(frame.width, frame.height)
        small = self._sketcher.reformat(frame, *size, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray()

    def _frame(self, second: int) -> av.VideoFrame:
        if self._last is None or self._last[0] != second:
            try:
                with decoding():
                    self._last = second, self._sample(second)
            except ImageError as error:
                self._last = second, error
        if isinstance(self._last[1], ImageError):
            raise self._last[1]
        return self._last[1]

    def _sample(self, second: int) -> av.VideoFrame:
        if not self._second <= second <= self._second + _FURTHEST_READ:
            self._seek(second)
        self._second = second
        is_last = second + 1 == self.page_count
        self._read_until(second + 1 + is_last * 2 * _LONGEST_PAUSE)
        if (
            is_last
            and self._seconds(max(self._times)[0] if self._times else 0)
            > second + 1 + _LONGEST_PAUSE
        ):
            raise _CutError(_MISTIMED)
        if self._ended and self._reached < min(second, self._duration - _LONGEST_PAUSE):
            raise _CutError(f"the video ends after {self._reached:.0f} of {self._duration:.0f} s")
        if not self._times:
            raise ImageError("the video has no frame that can be decoded")
        keys = [pts for pts, key in self._times if key and 0 <= self._seconds(pts) - second < 1]
        shown = [pts for pts, _ in self._times if self._seconds(pts) <= second + 0.5]
        target = keys[0] if keys else max(shown, default=min(self._times)[0])
        self._times = [(pts, key) for pts, key in self._times if pts >= target]
        frame = self._decode(target)
        # Later frames are drawn over what came before, as in a player, and may lack what was lost.
        if self._lost > second - 0.5:
            raise ImageError(f"the frame at {self._lost:.1f} s is damaged")
        if frame is None or frame.is_corrupt:
            raise ImageError(f"the frame at {self._seconds(target):.1f} s is damaged")
        return frame

    def _decode(self, target: int) -> av.VideoFrame | None:
        """Returns the frame of this timestamp, skipping the packets that it does not need."""
        codec = self._stream.codec_context
        keys = [i for i, p in enumerate(self._queue) if p.is_keyframe and _pts(p) <= target]
        if keys:
            for _ in range(keys[-1]):
                self._queue.popleft()
            codec.flush_buffers()
            self._frames, self._entered = [], self._seconds(_pts(self._queue[0]))
        self._frames = [frame for frame in self._frames if (frame.pts or 0) >= target]
        while not self._frames and (self._queue or self._read()):
            packet = self._queue.popleft()
            codec.skip_frame = "NONREF" if _pts(packet) < target else "DEFAULT"
            self._receive(packet, target)
        if not self._frames:
            self._receive(None, target)
        # A later frame may stand in for a lost one, but only within its second.
        if self._frames and self._seconds(self._frames[0].pts) - self._seconds(target) < 0.5:
            return self._frames[0]
        return None

    def _receive(self, packet: "_Packet | None", target: int) -> None:
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            if packet is not None and (time := self._seconds(_pts(packet))) >= self._entered:
                self._lost = time
            return
        self._frames += [frame for frame in frames if (frame.pts or 0) >= target]

    def _read_until(self, seconds: float) -> None:
        """Queues the packet of every frame before this time. None is shown before it is decoded."""
        while self._read_to < seconds and self._read():
            pass

    def _read(self) -> bool:
        if (packet := next(self._packets, None)) is None:
            self._ended = True
            return False
        if packet.dts is not None and self._seconds(packet.dts) < self._read_to - _LONGEST_PAUSE:
            raise _CutError(_MISTIMED)
        self._queue.append(packet)
        if not packet.is_discard:
            self._times.append((_pts(packet), packet.is_keyframe))
        if packet.dts is not None:
            self._read_to = self._seconds(packet.dts)
        return True

    def _seek(self, second: int) -> None:
        """Goes to a keyframe before `second`. Containers without an index may land after it."""
        for margin in (0, 4, 32, 256):
            if margin >= second:
                break
            goal = self._origin + int((second - margin) / self._tick)
            try:
                self._container.seek(goal, stream=self._stream)
            except av.FFmpegError:
                break
            self._restart()
            key = next((packet for packet in self._packets if packet.is_keyframe), None)
            if key is not None and self._seconds(_pts(key)) <= second:
                self._packets = itertools.chain([key], self._packets)
                return
        self._container.close()
        self._open()

    def _demux(self) -> Iterator[_Packet]:
        """Yields the video's packets, and notes how far any track goes: sound may last longer."""
        try:
            for packet in self._container.demux():
                if packet.size and packet.time_base:
                    end = float((_pts(packet) + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(self._reached, end - self._origin * self._tick)
                    if packet.stream_index == self._stream.index:
                        yield packet
        except av.InvalidDataError:
            return  # As if the file ended here, which `_sample` reports.

    def _seconds(self, timestamp: int | None) -> float:
        return round(((timestamp or 0) - self._origin) * self._tick, 6)


def _pts(packet: _Packet) -> int:
    return (packet.dts or 0) if packet.pts is None else packet.pts
