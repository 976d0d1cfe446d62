-- Load the last archived entries of trails back into Redis, as archiving would have left them.
-- Given, newest first: a subject, the entry's position on its trail, "stream id" and the entry.
-- include: archived_length
local prefix, call = ARGV[1], redis.call

for _, copy in ipairs(cjson.decode(ARGV[2])) do
  local subject, position, place = copy[1], copy[2], copy[3]
  if archived_length(subject) == position + 1 then
    call('HSET', prefix .. 'archive:kept:' .. subject, place, copy[4])
    call('LPUSH', prefix .. 'trail:' .. subject, place)
    local counts, field = count_slot(subject)
    call('HINCRBY', counts, field, -1)
    call('ZADD', prefix .. 'archive:review', 0, subject)
  end
end
