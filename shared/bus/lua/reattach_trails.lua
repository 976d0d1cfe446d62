-- Reconnect trails to their archived start. Given the last archived id of each stream, and pairs of
-- a subject and how many of its events the segments hold.
-- include: archived_length
-- include: compare_ids
local prefix, call, ends = ARGV[1], redis.call, cjson.decode(ARGV[2])

for _, pair in ipairs(cjson.decode(ARGV[3])) do
  local subject, length = pair[1], pair[2]
  local trail, kept = prefix .. 'trail:' .. subject, prefix .. 'archive:kept:' .. subject
  local counts, field = count_slot(subject)
  if (tonumber(call('HGET', counts, field)) or 0) < tonumber(length) then
    call('HSET', counts, field, length)
    local place = call('LINDEX', trail, 0)
    while place and not is_after(place, ends[string.match(place, '%S+')] or '0-0') do
      call('HDEL', kept, call('LPOP', trail))
      place = call('LINDEX', trail, 0)
    end
  end
end
