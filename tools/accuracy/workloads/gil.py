"""Threads that take turns under the interpreter's lock: `gil.py SECONDS`."""
import json
import sys
import threading
import time

totals = [0] * 4


def work(index: int, end: float) -> None:
    while time.monotonic() < end:
        record = {str(key): [key, key / 3] for key in range(200)}
        totals[index] += len(json.loads(json.dumps(record)))


if __name__ == "__main__":
    deadline = time.monotonic() + float(sys.argv[1])
    for number in range(len(totals)):
        threading.Thread(target=work, args=(number, deadline)).start()
