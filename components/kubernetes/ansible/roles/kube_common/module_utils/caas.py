"""What the modules of the stock roles share. They run on Python 3.6 and later."""

import glob
import hashlib
import os
import ssl
import tempfile
import time
import urllib.error
import urllib.request


def read(path):
    """Returns None for a file that does not exist."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def write(path, data, mode):
    """Replaces a file in one step, and reports whether it changed."""
    if read(path) == data:
        return False
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    # The kubelet passes over a name that starts with a dot.
    descriptor, temporary = tempfile.mkstemp(dir=folder, prefix=".")
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
    os.chmod(temporary, mode)
    os.rename(temporary, path)
    return True


def processes(part):
    """Yields the id of each process, with the strings of its "cmdline" or its "environ"."""
    for path in glob.glob("/proc/[0-9]*/" + part):
        try:
            yield int(path.split("/")[2]), (read(path) or b"").split(b"\0")
        except OSError:
            continue


def revision(paths, content=b""):
    """Returns a text that changes when one of the files does, or the content."""
    digest = hashlib.sha256(content)
    for path in paths:
        digest.update(hashlib.sha256(read(path) or b"").digest())
    return digest.hexdigest()[:32]


def wait_for(seconds, obstacle):
    """Calls obstacle until it returns nothing. Past the limit, returns what it said last."""
    deadline = time.monotonic() + seconds
    while True:
        last = obstacle()
        if not last or time.monotonic() > deadline:
            return last
        time.sleep(0.5)


def direct_opener(context):
    """Returns an opener that goes through no proxy: the cluster's hosts reach each other."""
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))


def why_unhealthy(url):
    """Returns nothing if a URL that needs no login answers 200. No secret is sent, so any certificate will do."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    try:
        direct_opener(context).open(url, timeout=5).close()
        return None
    except urllib.error.HTTPError as error:
        failed = [line for line in error.read().decode(errors="replace").splitlines() if not line.startswith("[+]")]
        return "%s answers %d: %s" % (url, error.code, " ".join(failed)[:300])
    except OSError as error:
        return "%s does not answer: %s" % (url, error)


def journal(module, unit):
    """Returns the last lines that a unit logged."""
    return module.run_command(["journalctl", "--no-pager", "--lines=15", "--unit", unit])[1].splitlines()
