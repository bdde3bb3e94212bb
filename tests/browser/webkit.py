"""Drive WebKitGTK, which is Safari's engine, through the WebDriver protocol."""

import base64
import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import urllib3
from book_pages import program

ADVICE = "The tests in WebKit need Debian's webkit2gtk-driver, xvfb and xauth."


@contextmanager
def webkit(address):
    """Open a page, and give a function that sends a WebDriver command and returns its value."""
    command = [program(["xvfb-run"], ADVICE), "-a", program(["WebKitWebDriver"], ADVICE)]
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    patiently = urllib3.Retry(connect=100, read=0, backoff_factor=0.1, backoff_max=0.2)

    def send(path, body=None):
        method, url = "GET" if body is None else "POST", f"http://127.0.0.1:{port}/{path}"
        reply = urllib3.request(method, url, json=body, retries=patiently, timeout=90)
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
