-- Acknowledge and return those of the given entries that the group has already done.
-- include: done_entries
local prefix, stream, group, ids = ARGV[1], ARGV[2], ARGV[3], cjson.decode(ARGV[4])

local done = done_among(prefix, stream, group, ids)
if #done > 0 then
  redis.call('XACK', prefix .. stream, group, unpack(done))
end
return done
