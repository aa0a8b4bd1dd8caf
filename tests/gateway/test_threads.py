import asyncio
import threading

from coilwatch_gateway.threads import detached


def test_threads_are_used_again_and_a_hung_call_holds_up_no_other():
    share_is_back = threading.Event()

    async def run():
        hung = [asyncio.create_task(detached(share_is_back.wait)) for _ in range(40)]
        await asyncio.sleep(0)
        threads = {await detached(threading.current_thread) for _ in range(300)}
        assert not any(task.done() for task in hung)
        share_is_back.set()
        await asyncio.gather(*hung)
        return threads

    assert len(asyncio.run(asyncio.wait_for(run(), 60))) < 150
