"""A real `thesis-cite serve` on the test's project."""

import subprocess
import time

import httpx

TOKEN = "token-for-tests"


class Served:
    def __init__(self, work):
        self.work = work
        self.start(0)

    def start(self, port):
        self.process = subprocess.Popen(
            ["thesis-cite", "serve", "--port", str(port)],
            cwd=self.work.folder,
            env=self.work.env | {"THESIS_CITE_TOKEN": TOKEN},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.stderr.read()
        self.url = self.link.partition("/?")[0]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.api = httpx.Client(
            base_url=f"{self.url}/api", headers=headers, trust_env=False, timeout=60
        )

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def restart(self):
        self.start(httpx.URL(self.url).port)

    def stop(self):
        self.process.terminate()
        assert "Traceback" not in (log := self.process.communicate(timeout=20)[1]), log

    def finished(self, job):
        def ended():
            state = self.api.get(f"/jobs/{job['id']}").json()
            return state["status"] in ("done", "failed") and state

        return eventually(ended)


def eventually(probe):
    for _ in range(2400):
        if result := probe():
            return result
        time.sleep(0.05)
    raise AssertionError("it never happened")
