"""A cached Debian unstable root, which has a current ROCm and its packaged test suites."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

APT_LISTS = "var/lib/apt/lists"
# Packages of Debian experimental are unpacked below this path of the root, beside unstable's.
EXPERIMENTAL_PREFIX = "/opt/experimental"


def find_mirror() -> str:
    """Returns the URL of the Debian archive in the host's apt sources."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    urls = subprocess.check_output(command, text=True).split()
    if not urls:
        sys.exit("conformance: apt has no Debian source; run apt-get update, or pass --mirror")
    return urls[0].rstrip("/")


class DebianRoot:
    def __init__(self, path: Path, mirror: str | None) -> None:
        self.path = path
        self.mirror = mirror

    def get_host_path(self, root_path: str) -> Path:
        return self.path / root_path.lstrip("/")

    def wrap_command(
        self, command: Iterable[str], shared: Iterable[Path] = (), writable: bool = False
    ) -> list[str]:
        """Returns a command that runs `command` in the root, with the `shared` host directories."""
        arguments = ["bwrap", "--die-with-parent", "--bind", str(self.path), "/"]
        arguments += ["--dev-bind", "/dev", "/dev"]
        for directory in ["/sys", "/proc", "/tmp", *map(str, shared)]:
            arguments += ["--bind", directory, directory]
        if not writable:
            arguments += ["--remount-ro", "/"]
        return [*arguments, *command]

    def check_writable(self) -> None:
        if os.geteuid() != 0:
            sys.exit(f"conformance: setting up {self.path} requires root; run once with sudo")

    def run_installer(self, script: str, *arguments: str) -> None:
        self.check_writable()
        subprocess.run(
            self.wrap_command(["sh", "-ec", script, "sh", *arguments], writable=True),
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
            stdout=sys.stderr,
            check=True,
        )

    def create_if_missing(self) -> None:
        """Builds the root under a temporary name, so that an interrupted run leaves no part of one."""
        if self.path.exists():
            return
        self.check_writable()
        mirror = self.mirror or find_mirror()
        print(f"Creating a Debian unstable root in {self.path}", file=sys.stderr)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.path.parent) as staging:
            root, indices = Path(staging, "root"), Path(staging, "indices")
            # A mirror's copy can be past its Valid-Until date, which fails `apt-get update`. The
            # package lists that debootstrap fetches and verifies are enough to install from.
            only_indices = ["--extra-suites=experimental", "--print-debs", "--keep-debootstrap-dir"]
            runs: list[tuple[list[str], Path]] = [([], root), (only_indices, indices)]
            for options, target in runs:
                command = ["debootstrap", "--variant=minbase", *options, "sid", str(target), mirror]
                subprocess.run(command, stdout=sys.stderr, check=True)
            for index in (indices / APT_LISTS).glob("*_experimental_*"):
                shutil.copy(index, root / APT_LISTS)
            with (root / "etc/apt/sources.list").open("a") as sources:
                sources.write(f"deb {mirror} experimental main\n")
            root.rename(self.path)

    def install_packages(self, packages: Iterable[str]) -> None:
        """Installs those of `packages` that are missing. NAME/experimental is only unpacked."""
        query = ["dpkg-query", "-Wf", "${db:Status-Status}:${Package}\n"]
        statuses = subprocess.check_output(self.wrap_command(query), text=True).split()
        missing = []
        for package in packages:
            name, _, suite = package.partition("/")
            directory = f"{EXPERIMENTAL_PREFIX}/{name}"
            if suite and not self.get_host_path(directory).exists():
                self.run_installer(
                    'rm -rf "$2.part"; mkdir -p "$2.part"; cd "$2.part"; apt-get download "$1"; '
                    'dpkg -x ./*.deb .; rm ./*.deb; mv "$2.part" "$2"',
                    package,
                    directory,
                )
            elif not suite and f"installed:{name}" not in statuses:
                missing.append(name)
        if missing:
            self.run_installer(
                'dpkg --configure -a; apt-get install -qq -y --no-install-recommends "$@"; '
                "apt-get clean",
                *missing,
            )
