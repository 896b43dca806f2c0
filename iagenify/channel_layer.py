"""The Redis channel layer, with the messages that are waiting sent together.

The stock one makes a round trip for each in turn, so the last of a hundred meters waits for the rest.
"""

from typing import Any

from channels_redis.pubsub import RedisPubSubChannelLayer


class BatchingLayer(RedisPubSubChannelLayer):  # type: ignore[misc]
    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        layer = self._get_layer()
        channel = layer._get_group_channel_name(group)
        shard = layer._get_shard(channel)
        waiting = vars(shard).setdefault("waiting", [])
        waiting.append((channel, self.serialize(message)))
        async with shard._lock:
            if waiting:
                shard._ensure_redis()
                pipeline = shard._redis.pipeline(transaction=False)
                for publication in waiting:
                    pipeline.publish(*publication)
                waiting.clear()
                await pipeline.execute()
