-- A trail's length, and the references to its last event and to its event number ARGV[3], counting
-- from 1. A reference is empty if Redis does not list it. No entry is read.
-- Last, how many entries the stream ARGV[4] has, in Redis or released to the archive.
-- include: archived_length
local prefix, subject, number, stream = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]

local key, archived = prefix .. 'trail:' .. subject, archived_length(subject)
local wanted = number > archived and redis.call('LINDEX', key, number - archived - 1)
local released = tonumber(redis.call('HGET', prefix .. 'archive:released-count', stream)) or 0
return {
  archived + redis.call('LLEN', key),
  redis.call('LINDEX', key, -1) or '',
  wanted or '',
  redis.call('XLEN', prefix .. stream) + released,
}
