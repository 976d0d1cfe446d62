-- Put copies of lost entries back on their trails, in id order. Each copy is "stream id", the entry
-- and its trails. They are added to no stream, so no worker processes them again.
-- include: compare_ids
local prefix, call = ARGV[1], redis.call

for _, copy in ipairs(cjson.decode(ARGV[2])) do
  local place = copy[1]
  call('HSET', prefix .. 'lost-entries', place, copy[2])
  for _, subject in ipairs(copy[3]) do
    local key = prefix .. 'trail:' .. subject
    if not call('LPOS', key, place) then
      local later, index = nil, -1
      local other = call('LINDEX', key, index)
      while other and is_after(other, place) do
        later, index = other, index - 1
        other = call('LINDEX', key, index)
      end
      if later then call('LINSERT', key, 'BEFORE', later, place) else call('RPUSH', key, place) end
    end
  end
end
