"""Prints the events of user_activity, as a member of the group activity-report, until it is stopped."""

import argparse
import json
import signal
import threading

import kafka  # type: ignore[import-not-found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bootstrap", help="such as localhost:9092")
    options = parser.parse_args()

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    consumer = kafka.KafkaConsumer(
        "user_activity",
        bootstrap_servers=options.bootstrap,
        group_id="activity-report",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
    )
    while not stopping.is_set():
        if not (batches := consumer.poll(timeout_ms=1000)):
            continue
        for records in batches.values():
            for record in records:
                event = json.loads(record.value)
                print(event["number"], event["user"], event["action"], flush=True)
        # Committing after the work means that a crash repeats events, and never skips one.
        consumer.commit()
    consumer.close()


if __name__ == "__main__":
    main()
