-- How much one sender or chat may ask: photos by the hour, and other updates by the minute.
--
-- Takes: redis.lua. Gives: the calls of Quota in quota.py.
-- Each returns whether the update is allowed, and whether its sender is to be told to slow down.

local QUIET_BEFORE_TELLING_AGAIN = 10 * MINUTE

-- Charges an item's photos to its chat and its sender, once however often it is run.
function calls.charge_photos(chat, sender, item, photos, quota, flooding)
  local chat_key, sender_key = prefix .. 'quota:' .. chat, prefix .. 'quota:' .. sender
  local allowed = call('HGET', chat_key, 'item') == item
  local function is_within_quota(key)
    return tonumber(call('HGET', key, 'used') or 0) < tonumber(quota)
  end
  if not allowed and is_within_quota(chat_key) and is_within_quota(sender_key) then
    allowed = true
    for key in pairs({ [chat_key] = true, [sender_key] = true }) do
      call('HINCRBY', key, 'used', photos)
      call('PEXPIRE', key, HOUR, 'NX')
    end
    call('HSET', chat_key, 'item', item)
  end

  local told_key = prefix .. 'told:' .. chat
  if flooding == '1' or not allowed then
    call('SET', told_key, item, 'NX')
    call('PEXPIRE', told_key, QUIET_BEFORE_TELLING_AGAIN)
  end
  return { allowed and 1 or 0, call('GET', told_key) == item and 1 or 0 }
end

-- A token bucket that holds `burst` updates and gains one each `interval`. It goes by when each
-- update was sent, so that a backlog after an outage is not taken for a flood.
function calls.charge_update(bucket, item, sent, burst, interval)
  local key = prefix .. 'rate:' .. bucket
  local tokens, last, told = unpack(call('HMGET', key, 'tokens', 'last', 'told'))
  tokens = math.min(burst + 0, (tokens or burst) + math.max(0, sent - (last or sent)) / interval)
  local allowed = tokens >= 1
  call('HSET', key, 'tokens', allowed and tokens - 1 or tokens, 'last', sent)
  call('PEXPIRE', key, burst * interval)
  if not allowed and not told then
    told = item
    call('HSET', key, 'told', item)
  elseif tokens == burst + 0 then
    call('HDEL', key, 'told')
  end
  return { allowed and 1 or 0, told == item and 1 or 0 }
end

