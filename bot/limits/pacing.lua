-- Telegram's send limits, as sliding windows: sorted sets of sends, by when each stops counting.
--
-- Takes: redis.lua. Gives: the calls of Pacer in pacing.py.
-- A send counts from its start until a window's length after its end. Telegram receives it between
-- the two, so the limits hold however late a busy process gets round to sending.

-- The longest that a send can take: its time-out, and a little more.
local LEASE = 20 * SECOND
-- For clocks that tick at slightly different rates.
local MARGIN = 20

local function pause_key(chat) return prefix .. 'pause:' .. chat end

-- Telegram allows a chat one message a second after a short burst, a group 20 a minute, and a bot
-- 30 a second.
local function windows(chat)
  local all = {
    { key = prefix .. 'window:chat:' .. chat, count = 3, length = 3 * SECOND },
    { key = prefix .. 'window:all', count = 30, length = SECOND, is_shared = true },
  }
  if tonumber(chat) < 0 then
    table.insert(all, 1, { key = prefix .. 'window:group:' .. chat, count = 20, length = MINUTE })
  end
  return all
end

-- Counts a send that starts now and returns 0, or else returns how long to wait before asking
-- again. The second value says whether all chats must wait.
function calls.start_send(chat, send)
  local paused = call('PTTL', pause_key(chat))
  if paused > 0 then
    return { paused, 0 }
  end
  for _, window in ipairs(windows(chat)) do
    call('ZREMRANGEBYSCORE', window.key, 0, now)
    if call('ZCARD', window.key) >= window.count and not call('ZSCORE', window.key, send) then
      return { math.min(lowest_score(window.key) - now, window.length), window.is_shared and 1 or 0 }
    end
  end
  for _, window in ipairs(windows(chat)) do
    call('ZADD', window.key, now + LEASE + window.length, send)
    call('PEXPIRE', window.key, LEASE + window.length)
  end
  return { 0, 0 }
end

function calls.end_send(chat, send)
  for _, window in ipairs(windows(chat)) do
    call('ZADD', window.key, 'XX', now + window.length + MARGIN, send)
  end
end

function calls.pause(chat, delay)
  if call('PTTL', pause_key(chat)) < tonumber(delay) then
    call('SET', pause_key(chat), 1, 'PX', math.max(1, delay + 0))
  end
end

