namespace Microsoft.Azure.WebJobs.Script.Workers;

/// <summary>What the Functions host fails each open invocation with. The extension may go by its full name.</summary>
public class WorkerProcessExitException() : Exception("node exited with code 137");
