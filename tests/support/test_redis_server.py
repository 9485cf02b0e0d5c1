import pytest
import redis


def test_the_server_keeps_its_data_across_a_crash_until_it_is_flushed(redis_server):
    with redis_server.client() as client:
        client.set("key", "value")
        redis_server.stop()
        with pytest.raises(redis.ConnectionError):
            client.get("key")
        redis_server.start()
        assert client.get("key") == b"value"
        redis_server.flush()
        assert client.get("key") is None
