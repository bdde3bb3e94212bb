"""Share the tests between workers so that the site is built only once."""

from xdist.scheduler import LoadScopeScheduling

BROWSER_TESTS = "tests/browser/"
collect_ignore_glob = ["*conftest.py"]  # they hold no doctests, and two share that name


class BrowserTestsTogether(LoadScopeScheduling):
    """Give a worker a whole file at a time, as nbval needs, and the browser tests as one."""

    def _split_scope(self, nodeid):
        return BROWSER_TESTS if nodeid.startswith(BROWSER_TESTS) else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return BrowserTestsTogether(config, log)
