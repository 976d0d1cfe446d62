-- A trail's length, and the references to its last event and to its event number ARGV[3], counting
-- from 1. A reference is empty if Redis does not list it. No entry is read.
-- include: archived_length
local prefix, subject, number = ARGV[1], ARGV[2], tonumber(ARGV[3])

local key, archived = prefix .. 'trail:' .. subject, archived_length(subject)
local wanted = number > archived and redis.call('LINDEX', key, number - archived - 1)
return { archived + redis.call('LLEN', key), redis.call('LINDEX', key, -1) or '', wanted or '' }
