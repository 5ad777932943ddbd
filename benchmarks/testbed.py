"""Several machines on one: each has its own network, processes, name, home and scratch disk.

They hang on a bridge that has no route out. It needs Linux, root, unshare, nsenter and ip.
"""

import asyncio
import ctypes
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pipeline
from pipeline.runtime.cluster.runtime import short_temp
from pipeline.study.grid.conf import SHIPPED

NETWORK = "10.77.0"
BRIDGE_IP = f"{NETWORK}.1"
MISSING = (
    None
    if sys.platform == "linux" and os.geteuid() == 0 and all(map(shutil.which, ("unshare", "nsenter", "ip")))
    else "needs Linux, root, unshare, nsenter and ip"
)
_CLONE_NEWNET = 0x40000000


def wait_for(condition: Callable[[], object], what: str, seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.05)


class _Namespaces:
    """Held by a process that ends when its input closes, so that a killed test leaves nothing."""

    def __init__(self, kinds: list[str], script: str, *arguments: object) -> None:
        command = [
            "unshare",
            *kinds,
            "sh",
            "-ec",
            f"{script}\necho ready; exec cat",
            "sh",
            *map(str, arguments),
        ]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if self._holder.stdout.readline() != "ready\n":
            raise RuntimeError(f"Cannot make namespaces with: {script}")
        children = Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children")
        self.pid = int(children.read_text()) if "--fork" in kinds else self._holder.pid

    def ip(self, *commands: str) -> None:
        batch = ["nsenter", "-t", str(self.pid), "--net", "ip", "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)

    def close(self) -> None:
        self._holder.stdin.close()


class Machine:
    """`disk` is its private folder as seen from outside. Inside, every machine has its own at `testbed.local`."""

    def __init__(self, testbed: "Testbed", name: str, number: int) -> None:
        self.name, self.ip, self.disk = name, f"{NETWORK}.{number}", testbed.root / "disks" / name
        self._local, self._started = testbed.local, []
        for folder in ("home", "tmp"):
            (self.disk / folder).mkdir(parents=True)
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost\n{self.ip} {name}\n")
        self._spaces = _Namespaces(
            ["--net", "--uts", "--pid", "--fork", "--mount-proc"],
            'hostname "$1"; mount --bind "$2" "$3"; mount -t tmpfs none "$2/.."; mount --bind "$3/hosts" /etc/hosts',
            *(name, self.disk, testbed.local),
        )
        peer = f"peer name eth0 netns {self._spaces.pid}"
        testbed.hub.ip(f"link add v{number} type veth {peer}", f"link set v{number} master hub up")
        self._spaces.ip("link set lo up", f"address add {self.ip}/24 dev eth0", "link set eth0 up")
        self.variables = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(testbed.installed),
            "HOME": f"{testbed.local}/home",
            "TMPDIR": f"{testbed.local}/tmp",
            "LANG": "C.UTF-8",
            "RAY_AUTH_TOKEN": testbed.token,
            # By default Ray takes over a minute to declare a silent node dead.
            "RAY_health_check_period_ms": "1000",
            "RAY_health_check_timeout_ms": "4000",
            "RAY_health_check_failure_threshold": "3",
        }

    def start(
        self, *command: object, variables: Mapping[str, str | None] = {}, **options: Any
    ) -> subprocess.Popen:
        """A variable that is None is left out."""
        enter = [shutil.which("nsenter"), "-t", str(self._spaces.pid), "--net", "--uts", "--pid", "--mount"]
        program = [shutil.which("env"), "-C", str(self._local), *map(str, command)]
        given = {name: value for name, value in {**self.variables, **variables}.items() if value is not None}
        self._started.append(
            subprocess.Popen([*enter, *program], env=given, stdin=subprocess.DEVNULL, **options)
        )
        return self._started[-1]

    def run(self, *command: object, variables: Mapping[str, str | None] = {}) -> subprocess.CompletedProcess:
        process = self.start(
            *command, variables=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        stdout, stderr = process.communicate(timeout=280)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def start_node(self, *options: str, cpus: int, ray: tuple[str, ...] = (), **more: Any) -> "Machine":
        """Runs `matchrep node`, with its output in node.log."""
        sizes = [f"--num-cpus={cpus}", f"--object-store-memory={80 * 2**20}"]
        command = ["matchrep", "node", f"--ip={self.ip}", f"--scratch={self._local}/{self.name}", *options]
        with (self.disk / "node.log").open("w") as log:
            self._node = self.start(*command, "--", *sizes, *ray, stdout=log, stderr=log, **more)
        return self

    def node_is_up(self) -> "Machine":
        log = self.disk / "node.log"
        wait_for(lambda: "block forever" in log.read_text() or self._node.poll() is not None, self.name)
        if self._node.poll() is not None:
            raise RuntimeError(f"The node {self.name} ended:\n{log.read_text()}")
        return self

    def kill(self) -> None:
        """When a namespace's first process ends, the kernel sends SIGKILL to all the others."""
        self._spaces.close()
        for process in self._started:
            process.wait(60)


class Testbed:
    """`installed` is the copy of matchrep that the machines run, and `callers` counts requests by address.

    Replies to the addresses in `holding` wait at the relay, and `held` counts those that are waiting.
    """

    __test__ = False

    def __init__(self, root: Path, stack: ExitStack) -> None:
        self.root, self.local, self.installed = root, root / "local", root / "installed"
        self.token, self.callers = secrets.token_hex(32), Counter[str]()
        self.holding, self.held = set[str](), Counter[str]()
        self._stack, self._count = stack, 1
        self.local.mkdir()
        shutil.copytree(Path(pipeline.__file__).parent, self.installed / "pipeline")
        shutil.copytree(SHIPPED, self.installed / "pipeline" / "conf", dirs_exist_ok=True)
        self.hub = _Namespaces(["--net"], "")
        stack.callback(self.hub.close)
        self.hub.ip("link add hub type bridge", f"address add {BRIDGE_IP}/24 dev hub", "link set hub up")

    def machine(self, name: str) -> Machine:
        self._count += 1
        machine = Machine(self, name, self._count)
        self._stack.callback(machine.kill)
        return machine

    def expose(self, port: int) -> str:
        """Relays a port on the bridge to that port on our own loopback, and returns its HOST:PORT."""
        with ThreadPoolExecutor(1) as thread:
            listener = thread.submit(self._listen, port).result()
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._relay, sock=listener))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self._stack.callback(loop.call_soon_threadsafe, server.close)
        return f"{BRIDGE_IP}:{port}"

    def _listen(self, port: int) -> socket.socket:
        """Moves the calling thread to the bridge's namespace. A socket stays in the one where it was made."""
        with Path(f"/proc/{self.hub.pid}/ns/net").open() as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), "setns")
        return socket.create_server((BRIDGE_IP, port))

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller, port = writer.get_extra_info("peername")[0], writer.get_extra_info("sockname")[1]

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            with suppress(OSError):
                while data := await source.read(2**16):
                    self.callers[caller] += data.startswith(b"POST ")
                    while sink is writer and caller in self.holding:
                        self.held[caller] += 1
                        await asyncio.sleep(0.02)
                        self.held[caller] -= 1
                    sink.write(data)
            sink.close()

        replies, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(replies, writer))


@contextmanager
def machines() -> Iterator[Testbed]:
    with ExitStack() as stack:
        root = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="", dir=short_temp(), ignore_cleanup_errors=True)
        )
        yield Testbed(Path(root), stack)
