"""What FFmpeg needs to reach a camera or a stream, and a name for it that is safe to print."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cleanplate.errors import CleanplateError
from cleanplate.media.files import PathLike

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp", "rtp")
_NETWORK_OPTIONS = {
    # Without "file", a playlist on a server cannot point at this machine's files.
    "protocol_whitelist": ",".join((*_SCHEMES, "tls", "crypto", "httpproxy")),
    "analyzeduration": "200000",
}
# Over UDP, a busy network costs packets, and each smears the picture until the next keyframe.
_RTSP_OPTIONS = _NETWORK_OPTIONS | {"rtsp_flags": "prefer_tcp"}
_URL = re.compile(r"([a-zA-Z][\w+.-]+)://([^/?#]*)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Address:
    name: str
    target: str = field(repr=False)
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict, repr=False)


def live_address(source: int | PathLike) -> Address | None:
    """The address of a camera (0, "/dev/video0", "video=Name") or a URL. None for a file or a folder."""
    text = str(source).strip()
    if url := _URL.fullmatch(text):
        scheme, authority, rest = url[1].lower(), url[2], url[3]
        if scheme not in _SCHEMES:
            raise CleanplateError(f"{scheme}:// is not a kind of stream; these are: {', '.join(_SCHEMES)}")
        name = f"{scheme}://{_host(authority, rest)}"
        options = _RTSP_OPTIONS if scheme.startswith("rtsp") else _NETWORK_OPTIONS
        return Address(name, f"{scheme}://{authority}{rest}", None, options)
    if text.isdecimal() or text.startswith("video=") or Path(text).is_char_device():
        return _camera(text)
    if re.search("[@=?]", text) and not Path(text).exists():
        # Not echoed: it looks like a URL without its scheme, and may hold a password.
        raise CleanplateError("the source is neither a camera, a file, nor a URL such as rtsp://host/path")
    return None


def _host(authority: str, rest: str) -> str:
    """Cameras take passwords before the host, in the query and in the path, so only the host is shown."""
    host = authority.rpartition("@")[2]
    # After a password with an unescaped slash or at sign, there is no telling where the host begins.
    is_sure = "@" not in rest and re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", host)
    return host if is_sure else "..."


def _camera(text: str) -> Address:
    name = f"camera {text}"
    if sys.platform == "win32":
        return Address(name, _windows_camera(int(text)) if text.isdecimal() else text, "dshow")
    if sys.platform == "darwin":
        # FFmpeg's default of 29.97 is a rate that most Mac cameras refuse.
        return Address(name, text.removeprefix("video="), "avfoundation", {"framerate": "30"})
    return Address(name, f"/dev/video{text}" if text.isdecimal() else text, "v4l2")


def _windows_camera(number: int) -> str:
    from av.device import enumerate_input_devices

    cameras = [device for device in enumerate_input_devices("dshow") if "video" in device.media_types]
    if number >= len(cameras):
        raise CleanplateError(f"there is no camera {number}: {len(cameras)} are connected")
    return f"video={cameras[number].name}"
