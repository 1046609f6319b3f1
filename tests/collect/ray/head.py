"""Starts a Ray cluster on the loopback address, prints its address, and ends when its input closes."""

import sys

import ray
from ray._private.node import Node

if __name__ == "__main__":
    # Even with the dashboard and usage statistics off, Ray starts the dashboard's process, which asks the
    # cloud providers' metadata addresses where it is running. Tests must reach no other host.
    assert callable(Node.start_api_server)
    Node.start_api_server = lambda *args, **options: None
    context = ray.init(
        address="local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=80 * 2**20,
        log_to_driver=False,
        _node_ip_address="127.0.0.1",
    )
    print(context.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
