"""Hosts in network namespaces, joined by a switch of their own. Nothing in them can reach anything else."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

SUBNET = "10.213.0"
_NEW_NET = 0x40000000


class Network(ExitStack):
    """Use it in a `with`. A namespace lives as long as a process that ends with this one."""

    def __init__(self, *hosts):
        super().__init__()
        self.address = {host: f"{SUBNET}.{number}" for number, host in enumerate(hosts, 1)}
        self._holders = {}

    def __enter__(self):
        if not (shutil.which("ip") and shutil.which("unshare")):
            pytest.skip("network namespaces need `ip` and `unshare`: apt install iproute2 util-linux")
        trial = ["unshare", "--net", "ip", "link", "add", "switch", "type", "bridge"]
        if (result := subprocess.run(trial, capture_output=True, text=True)).returncode:
            pytest.skip(f"network namespaces cannot be made here (they need root): {result.stderr.strip()}")
        for host in ("switch", *self.address):
            command = ["unshare", "--net", "sh", "-c", "echo ready; exec cat"]
            holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._holders[host] = self.enter_context(holder).pid
            assert holder.stdout.readline()
        self.ip("switch", "link add switch up type bridge mcast_snooping 0")
        for host, address in self.address.items():
            self.ip("switch", f"link add {host} up type veth peer name eth0 netns {self._holders[host]}")
            self.ip(host, "link set lo up", f"address add {address}/24 dev eth0", "link set eth0 up")
            self.mend(host)
        return self

    @contextmanager
    def inside(self, host):
        """This thread's new sockets and processes are on that host."""
        with open("/proc/thread-self/ns/net") as home, open(f"/proc/{self._holders[host]}/ns/net") as there:
            _enter(there)
            try:
                yield
            finally:
                _enter(home)

    def ip(self, host, *commands):
        with self.inside(host):
            for command in commands:
                subprocess.run(["ip", *command.split()], check=True)

    def cut(self, host):
        """Its packets vanish, and nobody is told."""
        self.ip("switch", f"link set {host} nomaster")

    def unplug(self, host):
        """Its interface goes down, so that sending fails."""
        self.ip(host, "link set eth0 down")

    def mend(self, host):
        self.ip("switch", f"link set {host} master switch")
        self.ip(host, "link set eth0 up")


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _NEW_NET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
