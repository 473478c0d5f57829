-- What all replicas must agree on and can afford to lose: send limits, quotas, and who polls.

-- Telegram allows a chat one message a second after a short burst, a group 20 a minute, and a bot
-- 30 a second. The margins are for messages that take different times to get there.
local CHAT_INTERVAL, CHAT_BURST = 1050, 1750
local GROUP_COUNT, GROUP_WINDOW = 20, 62 * SECOND
local OVERALL_INTERVAL, OVERALL_BURST = 40, 80

local FLOOD_PAUSE = 10 * MINUTE

local function later_of(key)
  return math.max(now, tonumber(call('GET', key)) or 0)
end

local function set_until(key, moment)
  call('SET', key, moment, 'PXAT', moment)
end

local function pace_key(chat) return prefix .. 'pace:' .. chat end

-- Returns 1 and the wait for a moment that is now reserved, or 0 and the wait before asking again.
function calls.reserve_send(chat)
  local rested = later_of(pace_key(chat))
  local ready = rested - CHAT_BURST
  local sends_key = tonumber(chat) < 0 and prefix .. 'sends:' .. chat
  if sends_key then
    ready = math.max(ready, (call('LINDEX', sends_key, GROUP_COUNT - 1) or 0) + GROUP_WINDOW)
  end
  if ready > now then
    return { 0, ready - now }
  end

  local all_rested = later_of(pace_key('all'))
  local moment = math.max(now, all_rested - OVERALL_BURST)
  set_until(pace_key('all'), all_rested + OVERALL_INTERVAL)
  set_until(pace_key(chat), math.max(rested, moment) + CHAT_INTERVAL)
  if sends_key then
    call('LPUSH', sends_key, moment)
    call('LTRIM', sends_key, 0, GROUP_COUNT - 1)
    call('PEXPIREAT', sends_key, moment + GROUP_WINDOW)
  end
  return { 1, moment - now }
end

function calls.pause(chat, delay)
  set_until(pace_key(chat), math.max(later_of(pace_key(chat)), now + delay + CHAT_BURST))
end

-- Charges an item's photos to its lane and its sender, once however often it is run. Returns
-- whether they are within the quota, and whether this item is the one to say "slow down".
function calls.charge(lane, sender, item, photos, quota, flooding)
  local lane_key, sender_key = prefix .. 'quota:' .. lane, prefix .. 'quota:' .. sender
  local allowed = call('HGET', lane_key, 'item') == item
  local function has_room(key)
    return tonumber(call('HGET', key, 'used') or 0) < tonumber(quota)
  end
  if not allowed and has_room(lane_key) and has_room(sender_key) then
    allowed = true
    for key in pairs({ [lane_key] = true, [sender_key] = true }) do
      call('HINCRBY', key, 'used', photos)
      call('PEXPIRE', key, HOUR, 'NX')
    end
    call('HSET', lane_key, 'item', item)
  end

  local told_key = prefix .. 'told:' .. lane
  if flooding == '1' or not allowed then
    call('SET', told_key, item, 'NX')
    call('PEXPIRE', told_key, FLOOD_PAUSE)
  end
  return { allowed and 1 or 0, call('GET', told_key) == item and 1 or 0 }
end

-- Takes or renews the right to poll, or with a lease of 0 gives it up. Returns 1 if it is held.
function calls.lead(replica, lease)
  local key = prefix .. 'poller'
  if (call('GET', key) or replica) ~= replica then
    return 0
  end
  call('SET', key, replica, 'PXAT', now + lease - 1)
  return 1
end

