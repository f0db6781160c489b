"""PyTorch's end of TcpStoreTest: it hosts one store for the JVM, and is a client of another that the JVM hosts."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import torch
import torch.distributed as dist

LIMIT = timedelta(minutes=2)


def serve() -> dist.TCPStore:
    # This returns only once the JVM's two ranks have counted themselves in.
    store = dist.TCPStore("127.0.0.1", 29400, world_size=3, is_master=True, timeout=LIMIT)
    store.set("greeting", "from PyTorch")
    store.add("counter", 40)
    assert store.get("large") == bytes(range(256)) * 4096
    assert store.get("log") == b"one,two"
    assert store.get("counter") == b"42"
    assert sorted(store.list_keys()) == ["counter", "large", "log", "owner"], store.list_keys()
    return store


def connect() -> dist.TCPStore:
    return dist.TCPStore("127.0.0.1", 29401, is_master=False, timeout=LIMIT)


def call(store: dist.TCPStore) -> None:
    assert store.get("greeting") == b"from the JVM"
    assert store.add("counter", -12) == -12
    assert store.compare_set("owner", "", "first") == b"first"
    assert store.compare_set("owner", "other", "second") == b"first"
    store.multi_set(["a", "b"], ["1", ""])
    store.append("a", "2")
    assert store.multi_get(["a", "b"]) == [b"12", b""]
    assert store.check(["a", "b"]) and not store.check(["a", "absent"])
    assert store.delete_key("b") and not store.delete_key("b")
    assert sorted(store.list_keys()) == ["a", "counter", "greeting", "owner"]
    store.queue_push("queue", "item")
    assert store.queue_len("queue") == 1 and store.queue_pop("queue") == b"item"
    try:
        store.wait(["absent"], timedelta(milliseconds=100))
        raise AssertionError("the wait did not time out")
    except dist.DistStoreError:
        assert store.get("a") == b"12"


def gloo_sum(rank: int) -> int:
    tensor = torch.tensor([rank + 1])
    group = dist.ProcessGroupGloo(dist.PrefixStore("gloo", connect()), rank, 2, LIMIT)
    group.allreduce([tensor]).wait()
    return int(tensor.item())


served = serve()  # stays up until the end, since the JVM may not have its last reply yet
client = connect()
call(client)
with ThreadPoolExecutor(2) as pool:
    client.set("sums", str(list(pool.map(gloo_sum, range(2)))))
