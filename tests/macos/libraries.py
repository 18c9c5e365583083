"""Makes psutil and platformdirs answer as they do on a Mac. Each Python of the imitation loads this as it starts."""

import sys
from importlib.machinery import PathFinder


def _psutil(psutil):
    status, cpu_times = psutil.Process.status, psutil.Process.cpu_times
    ended_or_stopped = (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)
    psutil.Process.status = lambda self: real if (real := status(self)) in ended_or_stopped else psutil.STATUS_RUNNING
    psutil.Process.cpu_times = lambda self: cpu_times(self)._replace(children_user=0.0, children_system=0.0)


def _platformdirs(platformdirs):
    from platformdirs.macos import MacOS

    platformdirs.PlatformDirs = MacOS


class _Finder:
    """A hook's imports are counted by a test, so each library is changed only when something imports it."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if not (change := {"psutil": _psutil, "platformdirs": _platformdirs}.get(name)):
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (load(module), change(module))
        return spec


sys.meta_path.insert(0, _Finder)
