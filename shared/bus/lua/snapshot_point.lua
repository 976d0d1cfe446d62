-- Everything that commits change in place, at one instant: each stream's end, its groups'
-- positions, the sequence number and the timers. All other keys only grow, so they can be read
-- later.
local prefix, call = ARGV[1], redis.call
local names, readers = cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
local streams, keys = {}, {}

local function named(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end
local function keep(name, kind, items)
  if items[1] then keys[#keys + 1] = { name, kind, items } end
end

keep('seq', 'string', { call('GET', prefix .. 'seq') })
keep('timers', 'zset', call('ZRANGE', prefix .. 'timers', 0, -1, 'WITHSCORES'))
for _, stream in ipairs(names) do
  local key = prefix .. stream
  if call('EXISTS', key) == 1 then
    local groups = {}
    for g, flat in ipairs(call('XINFO', 'GROUPS', key)) do
      local group, pending = named(flat), {}
      for i, entry in ipairs(call('XPENDING', key, group.name, '-', '+', group.pending + 1)) do
        pending[i] = entry[1]
      end
      groups[g] = { group.name, group['last-delivered-id'], pending }
      readers[stream .. ':' .. group.name] = true
    end
    local info = named(call('XINFO', 'STREAM', key))
    streams[#streams + 1] = { stream, info['last-generated-id'], info.length, groups }
  end
end
for pair in pairs(readers) do
  keep('floor:' .. pair, 'string', { call('GET', prefix .. 'floor:' .. pair) })
  keep('done:' .. pair, 'set', call('SMEMBERS', prefix .. 'done:' .. pair))
  keep('trouble:' .. pair, 'hash', call('HGETALL', prefix .. 'trouble:' .. pair))
end
return { streams, keys }
