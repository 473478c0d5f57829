-- Groups' settings: a hash for each group, so that two admins' changes cannot overwrite each other.
--
-- Takes: redis.lua. Gives: the calls of Groups in groups.py.

local function group_key(chat) return prefix .. 'group:' .. chat end

function calls.read_group(chat, ...)
  return call('HMGET', group_key(chat), ...)
end

function calls.set_group_field(chat, field, value)
  call('HSET', group_key(chat), field, value)
end

function calls.move_group(old, new)
  if call('EXISTS', group_key(old)) == 1 then
    call('RENAME', group_key(old), group_key(new))
  end
  call('HSET', group_key(new), 'greeted', 1)
end

function calls.join_group(chat, privacy_mode)
  call('HSET', group_key(chat), 'privacy_mode', privacy_mode)
  call('PERSIST', group_key(chat))
end

function calls.leave_group(chat, seconds)
  call('HDEL', group_key(chat), 'greeted')
  call('EXPIRE', group_key(chat), seconds)
end

