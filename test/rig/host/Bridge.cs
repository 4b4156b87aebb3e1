using System.Collections.Concurrent;
using Microsoft.Azure.WebJobs.Script.Workers;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Statehouse.Rig;

/// <summary>The line to the Node process that holds the app: one JSON value a line, on stdin and stdout.</summary>
public static class Bridge
{
    private static readonly TextReader Input = new StreamReader(Console.OpenStandardInput());
    private static readonly TextWriter Output = new StreamWriter(Console.OpenStandardOutput()) { AutoFlush = true };
    private static readonly ConcurrentDictionary<long, TaskCompletionSource<JObject>> Waiting = new();
    private static long lastId;

    public static void Send(object message)
    {
        var line = JsonConvert.SerializeObject(message);
        lock (Output) Output.Write(line + "\n");
    }

    /// <summary>The next message, or null once Node has gone.</summary>
    public static JObject? Receive()
    {
        if (Input.ReadLine() is not { } line) return null;
        // By default Json.NET would rewrite every string that looks like a date.
        using var reader = new JsonTextReader(new StringReader(line)) { DateParseHandling = DateParseHandling.None, MaxDepth = null };
        return JObject.Load(reader);
    }

    /// <summary>Hands out answers, and ends this process when Node ends, however that happens.</summary>
    public static void Listen()
    {
        while (Receive() is { } answer)
        {
            if (Waiting.TryRemove((long)answer["id"]!, out var call)) call.SetResult(answer);
        }
        System.Diagnostics.Process.GetCurrentProcess().Kill();
    }

    public static async Task<object?> Invoke(string name, string? trigger)
    {
        var id = Interlocked.Increment(ref lastId);
        var call = Waiting[id] = new TaskCompletionSource<JObject>(TaskCreationOptions.RunContinuationsAsynchronously);
        Send(new { id, name, trigger });
        var answer = await call.Task;
        if ((bool?)(answer["error"] as JObject)?["isExit"] == true) throw new WorkerProcessExitException();
        // The extension knows a language worker's failure by this shape.
        if (answer["error"] is { } error) throw new Exception($"Result: Failure\nException: {error["message"]}\nStack: {error["stack"]}");
        return answer["result"];
    }
}
