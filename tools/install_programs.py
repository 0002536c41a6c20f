"""Install the two programs that the tests drive, Chromium and redis-server, if they are missing."""

import os
import shutil
import subprocess
import sys


def _debian_install(package: str) -> None:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    subprocess.run([*sudo, "apt-get", "update", "-qq"], check=True)
    install = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq", package]
    subprocess.run([*sudo, *install], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    debian = shutil.which("apt-get") is not None
    if not (shutil.which("chromium") or shutil.which("chromium-browser")):
        if debian and os.geteuid() == 0:
            _debian_install("chromium")
        else:
            subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    if not shutil.which("redis-server"):
        if debian:
            _debian_install("redis-server")
        elif shutil.which("brew"):
            subprocess.run(["brew", "install", "redis"], check=True)
        else:
            sys.exit("The tests need redis-server on the PATH. Install Redis, and run them again.")


if __name__ == "__main__":
    main()
