-- Read trails at one instant. Returns, for each, its length, how much of that is only in the
-- archive, and the rest from `first` on: a stream and an entry, or its id if Redis has lost it.
-- include: archived_length
local prefix, first = ARGV[1], ARGV[2]

local trails = {}
for i, subject in ipairs(cjson.decode(ARGV[3])) do
  local key = prefix .. 'trail:' .. subject
  local archived, listed, entries = archived_length(subject), redis.call('LLEN', key), {}
  if listed > 0 then
    for n, place in ipairs(redis.call('LRANGE', key, first, -1)) do
      local stream, id = string.match(place, '(%S+) (%S+)')
      local entry = redis.call('XRANGE', prefix .. stream, id, id)[1]
      local kept = not entry and (redis.call('HGET', prefix .. 'archive:kept:' .. subject, place)
        or redis.call('HGET', prefix .. 'lost-entries', place))
      entries[n] = { stream, entry or (kept and cjson.decode(kept)) or id }
    end
  end
  trails[i] = { archived + listed, archived, entries }
end
return trails
