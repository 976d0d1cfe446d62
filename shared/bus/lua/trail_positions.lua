-- For each pair of a subject and "stream id": the entry's position on that trail, or -1.
-- include: archived_length
local prefix = ARGV[1]

local positions, following = {}, {}
for i, pair in ipairs(cjson.decode(ARGV[2])) do
  local subject, place = pair[1], pair[2]
  local key, index = prefix .. 'trail:' .. subject, following[subject]
  if not index or redis.call('LINDEX', key, index) ~= place then -- Search only if we must.
    index = redis.call('LPOS', key, place)
  end
  following[subject] = index and index + 1
  positions[i] = index and archived_length(subject) + index or -1
end
return positions
