"""Network cameras on loopback, which film a square whose place tells the time."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np

import mottrack

RATE, SPEED = 25, 30  # frames and pixels per second
LOGIN = "admin:s3cr@t"
SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"


class Square(mottrack.Detector):
    def __init__(self, delay: float = 0.0):
        self.delay, self.batches = delay, []

    def detect(self, frames):
        time.sleep(self.delay)
        self.batches.append(len(frames))
        bounds = [cv2.boundingRect((frame.pixels[..., 0] > 128).astype(np.uint8)) for frame in frames]
        return [mottrack.Detections([[x, y, x + width, y + height]]) for x, y, width, height in bounds]


class Camera(socketserver.ThreadingTCPServer):
    """Serves rtsp, H.264 in MPEG-TS over http (`ts`), motion JPEG (`jpeg`), or a `file`'s bytes."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, kind, file=None):
        super().__init__(("127.0.0.1", 0), Client)
        self.kind, self.file, self.start, self.tries, self.back_at = kind, file, time.monotonic(), [], 0.0
        self.url = (
            f"{'rtsp' if kind == 'rtsp' else 'http'}://{LOGIN}@127.0.0.1:{self.server_address[1]}/live?token=s3cr"
        )
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def now(self):
        return time.monotonic() - self.start

    def cut(self, seconds):
        """Drop the connections, and hang up on new ones for a while."""
        self.back_at = self.now() + seconds

    def pictures(self):
        """Each connection's clock starts anew, as after a camera's restart."""
        began, index = self.now(), 0
        while self.now() > self.back_at:
            image, left = np.full((96, 640, 3), 30, np.uint8), round(SPEED * (began + index / RATE)) % 600
            image[20:70, left : left + 40] = 230
            yield index, image
            index += 1
            time.sleep(max(0, began + index / RATE - self.now()))

    def __exit__(self, *_):
        self.cut(1e9)
        self.shutdown()
        self.server_close()


def encode(codec, index, image):
    frame = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(format="yuv420p")
    frame.pts, frame.time_base = index, Fraction(1, RATE)
    return codec.encode(frame)


class Client(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.tries.append(self.server.now())
        with suppress(OSError, av.FFmpegError):
            while self.server.now() > self.server.back_at and (request := self.read_request()):
                if self.answer(request):
                    return getattr(self, f"send_{self.server.kind}")()
        return None

    def read_request(self):
        return b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n")).decode()

    def answer(self, request):
        """Return whether the video is to follow."""
        method, is_rtsp = request.split()[0], self.server.kind == "rtsp"
        is_known = base64.b64encode(LOGIN.encode()).decode() in request
        lines = [f"{'RTSP' if is_rtsp else 'HTTP'}/1.0 {'200 OK' if is_known else '401 Unauthorized'}"]
        lines += [*re.findall(r"CSeq: \d+", request), 'WWW-Authenticate: Basic realm="camera"', "Session: 1"]
        lines += ["Transport: RTP/AVP/TCP;unicast;interleaved=0-1"] * (method == "SETUP")
        if self.server.kind == "jpeg":
            lines += ["Content-Type: multipart/x-mixed-replace; boundary=picture"]
        body = SDP * (method == "DESCRIBE" and is_known)
        if is_rtsp or not is_known or self.server.file:
            lines += [f"Content-Length: {len(self.server.file if self.server.file and is_known else body)}"]
        if not is_rtsp:
            lines += ["Connection: close"]
        self.wfile.write("\r\n".join([*lines, "", body]).encode())
        return is_known and method in ("GET", "PLAY")

    def send_file(self):
        self.wfile.write(self.server.file)

    def send_jpeg(self):
        for _, image in self.server.pictures():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            self.wfile.write(
                b"--picture\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )

    def send_ts(self):
        with av.open(self.wfile, "w", format="mpegts", options={"flush_packets": "1"}) as container:
            stream = container.add_stream("libx264", RATE, {"tune": "zerolatency"}, width=640, height=96)
            for index, image in self.server.pictures():
                container.mux(encode(stream, index, image))

    def send_rtsp(self):
        codec, count = av.CodecContext.create("libx264", "w"), 0
        codec.width, codec.height, codec.pix_fmt, codec.time_base = 640, 96, "yuv420p", Fraction(1, RATE)
        codec.options = {"tune": "zerolatency"}
        for index, image in self.server.pictures():
            _, *units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encode(codec, index, image))))
            for place, unit in enumerate(units, 1):
                count += 1
                header = struct.pack(">BBHII", 128, 96 + 128 * (place == len(units)), count, index * 90000 // RATE, 1)
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)
