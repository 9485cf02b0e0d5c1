import asyncio


async def test_sleepers_wake_in_order_once_their_time_has_come(clock):
    woken = []

    async def nap(seconds):
        await clock.sleep(seconds)
        woken.append(seconds)

    naps = [asyncio.create_task(nap(seconds)) for seconds in (20, 10, 31, 5)]
    await asyncio.sleep(0)
    naps[3].cancel()
    clock.advance(30)
    await asyncio.gather(*naps[:2])
    assert woken == [10, 20]
    clock.advance(1)
    await naps[2]
    assert woken == [10, 20, 31]
