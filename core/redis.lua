-- The start of every script. `Script` in redis.py puts it before the script's own files.
--
-- Takes: ARGV, which is the keys' prefix, the name of a function in `calls`, and its arguments.
-- Gives the files that follow: prefix, call, calls, time, now, the units of time and lowest_score.
-- Times are milliseconds on the server's clock, which all replicas share.

-- luacheck: ignore 211 241 (its locals are for the files that follow)

local prefix = ARGV[1]
local call = redis.call
local calls = {}

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local SECOND, MINUTE, HOUR, DAY = 1000, 60000, 3600000, 86400000

local function lowest_score(key)
  return tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
end

-- A write that leaves nothing behind, for the readiness check.
function calls.probe()
  call('SET', prefix .. 'probe', 1)
  call('DEL', prefix .. 'probe')
end

