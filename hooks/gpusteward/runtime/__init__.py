"""What any operator needs: the Kubernetes client, the engine and the controller's process. It knows no GPU."""
