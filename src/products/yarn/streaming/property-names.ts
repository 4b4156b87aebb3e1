/** Names from Hadoop 1, which it still takes and tutorials still use. */
const RENAMED = new Map([
  ['mapred.reduce.tasks', 'mapreduce.job.reduces'],
  ['mapred.map.tasks', 'mapreduce.job.maps'],
  ['mapred.job.name', 'mapreduce.job.name'],
  ['mapred.job.queue.name', 'mapreduce.job.queuename'],
  ['mapred.task.timeout', 'mapreduce.task.timeout'],
  ['mapred.map.max.attempts', 'mapreduce.map.maxattempts'],
  ['mapred.reduce.max.attempts', 'mapreduce.reduce.maxattempts'],
  ['mapred.max.map.failures.percent', 'mapreduce.map.failures.maxpercent'],
  ['mapred.max.reduce.failures.percent', 'mapreduce.reduce.failures.maxpercent'],
  ['mapred.min.split.size', 'mapreduce.input.fileinputformat.split.minsize'],
  ['mapred.input.dir.recursive', 'mapreduce.input.fileinputformat.input.dir.recursive'],
  ['key.value.separator.in.input.line', 'mapreduce.input.keyvaluelinerecordreader.key.value.separator'],
  ['map.output.key.field.separator', 'mapreduce.map.output.key.field.separator'],
  ['mapred.text.key.partitioner.options', 'mapreduce.partition.keypartitioner.options'],
  ['mapred.text.key.comparator.options', 'mapreduce.partition.keycomparator.options'],
  ['mapred.output.key.comparator.class', 'mapreduce.job.output.key.comparator.class'],
  ['mapred.mapoutput.key.class', 'mapreduce.map.output.key.class'],
  ['mapred.mapoutput.value.class', 'mapreduce.map.output.value.class'],
  ['mapred.data.field.separator', 'mapreduce.fieldsel.data.field.separator'],
  ['map.output.key.value.fields.spec', 'mapreduce.fieldsel.map.output.key.value.fields.spec'],
  ['reduce.output.key.value.fields.spec', 'mapreduce.fieldsel.reduce.output.key.value.fields.spec'],
  ['mapred.textoutputformat.separator', 'mapreduce.output.textoutputformat.separator'],
  ['mapred.output.compress', 'mapreduce.output.fileoutputformat.compress'],
  ['mapred.output.compression.codec', 'mapreduce.output.fileoutputformat.compress.codec'],
  // The Streaming manual's own spelling of it.
  ['stream.num.reduce.output.fields', 'stream.num.reduce.output.key.fields'],
]);

export const currentName = (name: string): string => RENAMED.get(name) ?? name;

/** Settings for Hadoop's own memory, disks, network and scheduling. None changes what a job writes. */
const TUNING = [
  /^(yarn|dfs|ipc|hadoop|fs|net)\./,
  /^(mapreduce\.task\.)?io\.(sort|file\.buffer)\./,
  /^mapreduce\.(map|reduce)\.(memory\.mb|cpu\.vcores|log\.level|sort\.|shuffle\.|merge\.|input\.buffer|resource\.)/,
  /^mapreduce\.(shuffle|client|cluster|framework|jobtracker|tasktracker|jobhistory|am|task\.profile)\b/,
  /^mapreduce\.job\.(priority|running\.|ubertask\.|jvm\.|counters\.|reduce\.slowstart|node-label|end-notif|split\.)/,
  /^mapreduce\.(fileoutputcommitter\.algorithm|input\.fileinputformat\.(split\.maxsize|list-status))/,
  /^mapreduce\.(map\.output\.compress|output\.fileoutputformat\.compress\.type)/,
  /^mapred\.(compress\.map\.output|map\.output\.compression|output\.compression\.type|max\.split\.size)/,
  /^mapred\.(local|system|temp)\.dir$/,
  /^mapred\.(job\.(priority|tracker|reuse|shuffle|(map|reduce)\.memory)|reduce\.(slowstart|parallel)|tasktracker)/,
  /^mapred(uce)?\..*\.(speculative(\.|$)|java\.opts$|debug\.script$)/,
  /^mapred(uce)?\.(create\.symlink|job\.cache\.symlink|(fair|capacity)scheduler|job\.(acl-|(map|reduce)\.capacity))/,
  /^stream\.(tmpdir|jobconf\.truncate\.limit|joindelay\.milli|memory\.limit)$/,
];

/** With the slips that people make in the first word. */
const HADOOPS_OWN =
  /^(ma?p_?re?[du]\w*|st?re?a?m|io|textinputformat|aggregate|total\.order|(num|map)\.\w*\.?key)\./i;

/** For a setting that no rule reads. One of Hadoop's that is not known to be harmless is taken to change results. */
export function kindOf(name: string): 'tuning' | 'unsupported' | 'own' {
  if (TUNING.some((pattern) => pattern.test(name))) return 'tuning';
  return HADOOPS_OWN.test(name) ? 'unsupported' : 'own';
}

/** How commands see a setting. */
export const variableNameOf = (name: string): string => name.replace(/[^A-Za-z0-9]/g, '_');
