"""Lifecycle events at a real RabbitMQ."""

import contextlib
import json

from agency import CONFIRM, Agency
from rabbit import Rabbit
from server import both_databases, eventually


def take(rabbit, count):
    with rabbit.connect() as connection:
        messages = connection.channel().consume("all", auto_ack=True, inactivity_timeout=60)
        return [next(messages) for _ in range(count)]


@both_databases
def test_events_arrive_whole_and_in_order_though_both_ends_were_stopped(serve, tmp_path):
    with contextlib.closing(Rabbit(tmp_path)) as rabbit:
        rabbit.start()
        with rabbit.connect() as connection:
            channel = connection.channel()
            channel.exchange_declare("databus.events", "topic", durable=True)
            channel.queue_declare("all", durable=True)
            channel.queue_bind("all", "databus.events", "runs.lifecycle.*")
        agency = Agency(serve("--amqp", rabbit.url, now="08:00:00")).register()
        runs = [agency.under_way()]
        messages = take(rabbit, 5)

        rabbit.stop()
        agency.update(runs[0], CONFIRM, 422)
        agency.update(runs[0], "run_interrupted")
        for _ in range(200):
            runs.append(agency.create())
            agency.update(runs[-1], "cancel_run")
        eventually(lambda: "cannot send events" in agency.server.log())
        assert "guest" not in agency.server.log()
        agency.server.kill()
        agency = Agency(serve("--amqp", rabbit.url, now="08:01:00"))
        rabbit.start()
        messages += take(rabbit, 601)

    bodies = [json.loads(body) for *_, body in messages]
    sent = [(run, event) for run in runs for event in agency.events(run)]
    assert [(body["run_id"], body["event"]) for body in bodies] == sent
    delivery, properties, _ = messages[5]
    assert (delivery.routing_key, properties.delivery_mode) == ("runs.lifecycle.run_interrupted", 2)
    assert bodies[5].pop("occurred_at").startswith("2024-05-06T14:0")
    assert bodies[5] == {
        "event": "run_interrupted",
        "version": 1,
        "producer": "databus",
        "run_id": runs[0],
        "from_state": "In Progress",
        "to_state": "Interrupted",
        "data": {"vehicle_id": "V1", "trip_id": "T1", "route_id": "R1"},
    }
