"""Prints a page four times, once with each of Python's usual HTTP clients."""

import asyncio
import sys
import urllib.request

import aiohttp
import requests
import urllib3


async def with_aiohttp(url):
    async with aiohttp.ClientSession() as session, session.get(url) as reply:
        return await reply.text()


url = sys.argv[1]
print(urllib.request.urlopen(url).read().decode(),
      urllib3.PoolManager().request("GET", url).data.decode(), requests.get(url).text,
      asyncio.run(with_aiohttp(url)), sep="", end="")
