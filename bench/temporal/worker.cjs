const { NativeConnection, Worker } = require('@temporalio/worker');

async function notify(url) {
  const { status } = await fetch(url, { method: 'POST', body: '{}' });
  if (status !== 204) throw new Error(`The endpoint answered ${status}.`);
}

async function main() {
  const connection = await NativeConnection.connect({ address: process.argv[2] });
  const worker = await Worker.create({
    connection,
    taskQueue: 'bench',
    activities: { notify },
    workflowsPath: require.resolve('./workflow.cjs'),
  });
  await worker.run();
}

void main();
