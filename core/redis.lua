-- The start of every script. Times are milliseconds on the server's clock, which all replicas share.

local prefix = ARGV[1]
local call = redis.call
local calls = {}

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local SECOND, MINUTE, HOUR, DAY = 1000, 60000, 3600000, 86400000

local function lowest_score(key)
  return tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2])
end

