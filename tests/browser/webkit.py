"""Drive WebKitGTK, which is Safari's engine, through the WebDriver protocol."""

import base64
import os
import signal
import subprocess
from contextlib import contextmanager

import urllib3
from book_pages import PATIENTLY, program, unused_port

ADVICE = "The tests in WebKit need Debian's webkit2gtk-driver, xvfb and xauth."


@contextmanager
def webkit(address):
    """Open a page, and give a function that sends a WebDriver command and returns its value."""
    command = [program(["xvfb-run"], ADVICE), "-a", program(["WebKitWebDriver"], ADVICE)]
    port = unused_port()

    def send(path, body=None):
        method, url = "GET" if body is None else "POST", f"http://127.0.0.1:{port}/{path}"
        reply = urllib3.request(method, url, json=body, retries=PATIENTLY, timeout=90)
        assert reply.status == 200, reply.data
        return reply.json()["value"]

    driver = subprocess.Popen([*command, f"--port={port}"], start_new_session=True)
    try:
        session = send("session", {"capabilities": {}})["sessionId"]
        send(f"session/{session}/url", {"url": address})
        yield lambda path, body=None: send(f"session/{session}/{path}", body)
    finally:
        os.killpg(driver.pid, signal.SIGTERM)  # the driver, its browser and their screen
        driver.wait()


def webkit_screenshot(address):
    with webkit(address) as send:
        return base64.b64decode(send("screenshot"))
