-- Given streams and their earlier lengths: when the next timer is due, in epoch milliseconds; their
-- lengths now; and the type of each entry added since.
local prefix, streams, before = ARGV[1], cjson.decode(ARGV[2]), cjson.decode(ARGV[3])

local lengths, types = {}, {}
for i, stream in ipairs(streams) do
  lengths[i] = redis.call('XLEN', prefix .. stream)
  local added = lengths[i] - before[i]
  if added > 0 then
    for _, entry in ipairs(redis.call('XREVRANGE', prefix .. stream, '+', '-', 'COUNT', added)) do
      local fields = entry[2]
      for n = 1, #fields, 2 do
        if fields[n] == 'type' then types[#types + 1] = fields[n + 1] end
      end
    end
  end
end
return { redis.call('ZRANGE', prefix .. 'timers', 0, 0, 'WITHSCORES')[2] or false, lengths, types }
